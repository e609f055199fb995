"""Problem formulations with their certificates, and the data that they take."""

from msbench_problems.composite import Composite, CompositePath
from msbench_problems.concave import Concave
from msbench_problems.dataset import Dataset
from msbench_problems.losses import Loss, loss
from msbench_problems.penalties import Penalty, Separable, penalty

__all__ = [
    "Composite",
    "CompositePath",
    "Concave",
    "Dataset",
    "Loss",
    "Penalty",
    "Separable",
    "loss",
    "penalty",
]
