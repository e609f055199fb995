"""The linear support vector machine (Cortes and Vapnik, 1995)."""

from typing import Literal

from pydantic import PositiveFloat

from msbench import Instance, choice, problem
from msbench_problems.assembly import certified, composite
from msbench_problems.dataset import Dataset
from msbench_problems.losses import Hinge, SquaredHinge
from msbench_problems.penalties import L2


@problem(reference="dual_cd", solvers=["dual_cd", "sklearn"])
def svm(
    data: Dataset,
    C: PositiveFloat = 1.0,
    loss: Literal["hinge", "squared_hinge"] = "hinge",
    intercept: bool = False,
) -> Instance:
    """½‖w‖² + C Σ loss(y x'w)."""
    data = data.for_two_classes()
    chosen = Hinge(float(C)) if loss == "hinge" else SquaredHinge(float(C))
    return certified(composite(data, chosen, choice(L2), intercept), data)
