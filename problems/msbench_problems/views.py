"""Views that add something to a `Composite`."""

from dataclasses import dataclass

from msbench_problems.arrays import Array
from msbench_problems.composite import Composite


@dataclass(frozen=True, eq=False, kw_only=True)
class Recovery(Composite):
    """Find the features that made y. Greedy methods use the loss alone."""

    #: The deviation of the noise, and each feature's group.
    noise: float
    groups: Array
