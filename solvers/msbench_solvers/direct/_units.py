"""The units that a penalty sets to zero: single features, or groups. Also the duality gap.

The penalty is Σ weights[k] (l1_ratio ‖w[k]‖ + (1 − l1_ratio) ‖w[k]‖² / 2), over the units k.
"""

import math
from typing import TypeAlias

import numpy as np

from msbench import Unsupported
from msbench.jit import Struct, kernel
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_problems.penalties import GroupL1, l1_share


class Features(Struct):
    """Each feature is a unit."""

    weights: Array
    l1_ratio: float

    def width(self, k: int) -> int:
        return 1

    def feature(self, k: int, m: int) -> int:
        """The m-th feature of unit k."""
        return k

    def norm(self, k: int, vector: Array) -> float:
        return abs(vector[k])

    def define(self, k: int, weight: float, end: int) -> None:
        """In units that `blank` made, let k have the features from the last unit's up to `end`."""
        self.weights[k] = weight

    def blank(self, room: int) -> "Features":
        """Allocate units of the same kind for this many features. Kernels cannot call this."""
        return Features(np.empty(room), self.l1_ratio)


class Groups(Struct):
    """Unit k has the features[starts[k]:starts[k + 1]]. The methods are those of `Features`."""

    weights: Array
    l1_ratio: float
    starts: Array
    features: Array

    def width(self, k: int) -> int:
        return self.starts[k + 1] - self.starts[k]

    def feature(self, k: int, m: int) -> int:
        return self.features[self.starts[k] + m]

    def norm(self, k: int, vector: Array) -> float:
        square = 0.0
        for m in range(self.starts[k], self.starts[k + 1]):
            square += vector[np.uint64(self.features[np.uint64(m)])] ** 2
        return math.sqrt(square)

    def define(self, k: int, weight: float, end: int) -> None:
        self.weights[k], self.starts[k + 1] = weight, end

    def blank(self, room: int) -> "Groups":
        return Groups(np.empty(room), self.l1_ratio, np.zeros(room + 1, np.intp), np.arange(room))


Units: TypeAlias = Features | Groups


def units_of(problem: Composite) -> Units:
    """Give the units of all features but the intercept. Declines any other kind of penalty."""
    penalty, count = problem.penalty, problem.X.shape[1] - problem.intercept
    if isinstance(penalty, GroupL1):
        labels = penalty.groups[:count]
        features, widths = np.argsort(labels, kind="stable"), np.bincount(labels)
        starts = np.zeros(len(widths) + 1, np.intp)
        np.cumsum(widths, out=starts[1:])
        return Groups(penalty.weights[features[starts[:-1]]], 1.0, starts, features)
    if (l1_ratio := l1_share(penalty)) is None:
        raise Unsupported(f"does not take the {type(penalty).__name__} penalty")
    return Features(penalty.weights[:count], float(l1_ratio))


@kernel
def with_dual_term(
    duals: tuple[float, float], size: float, strength: float, l1_ratio: float
) -> tuple[float, float]:
    """Take in a unit whose gradient has this norm, and whose penalty has this factor.

    The dual point is the loss's derivative. `duals` has the divisor that makes it feasible, and lam
    times the penalty's conjugate there. They start as 1 and 0.
    """
    (shrink, conjugate), excess = duals, size - strength * l1_ratio
    if excess > 0 and strength > 0:
        if l1_ratio == 1:
            shrink = max(shrink, size / strength)
        else:
            conjugate += excess**2 / (2 * strength * (1 - l1_ratio))
    return shrink, conjugate


@kernel
def objective_and_gap(
    units: Units,
    count: int,
    lam: float,
    at_point: tuple[Array, Array, float],
    duals: tuple[float, float],
) -> tuple[float, float]:
    """Give both for a point with its gradient and its loss, and with the `duals` of all units.

    No large terms cancel in the gap. It is exact for squares, and for other losses to first order
    in the shrinking. Unpenalised units are taken to be nearly fitted.
    """
    (w, gradient, loss), (shrink, gap), share, paid = at_point, duals, units.l1_ratio, 0.0
    for k in range(count):
        size, strength, product = units.norm(k, w), lam * units.weights[k], 0.0
        for m in range(units.width(k)):
            product += w[units.feature(k, m)] * gradient[units.feature(k, m)]
        cost = strength * size * (share + (1 - share) * size / 2)
        paid += cost
        gap += cost + product / shrink if strength > 0 else abs(product)
    return loss + paid, gap + abs(loss) * (1 - 1 / shrink) ** 2
