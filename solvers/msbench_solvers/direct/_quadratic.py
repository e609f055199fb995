"""A quadratic with a penalty on a working set, and a Cholesky factor of its members' Hessian.

The *members* are the features that may be nonzero. `_pivoting` and `_group_newton` minimise it.
"""

from typing import Any

import numpy as np

from msbench.jit import Struct, kernel
from msbench_problems.arrays import EPSILON, Array
from msbench_solvers.direct._units import Units, objective_and_gap, with_dual_term
from msbench_solvers.kernels import triangular
from msbench_solvers.kernels.gauging import allowed_gap

#: The numbers that change while a quadratic is minimised.
STATE = np.dtype(
    [
        ("size", np.intp),  # The features of the working set,
        ("units", np.intp),  # its units,
        ("members", np.intp),  # and its members.
        ("formed", np.intp),  # For squares, the features that the Gram matrix has.
        ("loss", float),  # The quadratic's value at the current point.
        ("intercept", float),  # The intercept there.
        ("factored_lam", float),  # The lam whose penalty is in the factor.
        ("stale_steps", np.intp),  # The Newton steps since the factor was made.
        ("tol", float),  # The error to aim at, and the objective of the null model.
        ("null_objective", float),
    ]
)


class Quadratic(Struct):
    """The arrays have room for the working set to grow."""

    units: Units
    gram: Array
    #: The current point, and the quadratic's gradient there, without the penalty.
    v: Array
    gradient: Array
    #: For each feature, 0 unless it is a member. One that is a unit of its own has its sign.
    signs: Array
    #: The members, in the order of the factor.
    members: Array
    factor: Array
    #: Four rows of room, each as long as v.
    scratch: Array
    #: A record of the type `STATE`.
    state: Any

    def minimise(self, lam: float) -> None:
        """Move v to the minimiser, or as near as `tol` asks."""
        raise NotImplementedError

    def least_gain(self) -> float:
        """A step that lowers the objective by less than this is not worth taking."""
        size = min(abs(self.state["null_objective"]), 1e3 * abs(self.state["loss"]))
        return max(1e-3 * self.state["tol"], EPSILON) ** 2 * size

    def has_kink(self, k: int, lam: float) -> bool:
        return lam * self.units.weights[k] * self.units.l1_ratio > 0

    def enlist(self, j: int, sign: float) -> None:
        """Make a feature the last member. The caller brings the factor up to date."""
        self.signs[j], self.members[self.state["members"]] = sign, j
        self.state["members"] += 1


@kernel
def gap_ratio(f: Quadratic, lam: float, unfitted: float) -> tuple[float, float]:
    """Give the objective, and the gap on the working set as a multiple of the allowed one.

    `unfitted` is what fitting the intercept would gain.
    """
    units, at_point, duals = f.units, (f.v, f.gradient, f.state["loss"]), (1.0, unfitted)
    for k in range(f.state["units"]):
        size = units.norm(k, f.gradient)
        duals = with_dual_term(duals, size, lam * units.weights[k], units.l1_ratio)
    objective, gap = objective_and_gap(units, f.state["units"], lam, at_point, duals)
    allowed = allowed_gap(objective, f.state["null_objective"], f.state["tol"])
    return objective, gap / allowed if gap > 0 else 0.0


@kernel
def dismiss_all(f: Quadratic) -> None:
    """Drop the members and their factor. `minimise` finds them again from v."""
    f.signs[: f.state["size"]] = 0.0
    f.state["members"] = f.state["stale_steps"] = 0


@kernel
def dismiss(f: Quadratic, place: int) -> None:
    """Take the member at this place out of the factor."""
    count = f.state["members"]
    f.signs[f.members[place]] = 0.0
    triangular.remove(f.factor, count, place)
    for later in range(place, count - 1):
        f.members[later] = f.members[later + 1]
    f.state["members"] = count - 1


@kernel
def copy_gram_to_factor(f: Quadratic, first: int) -> None:
    """Prepare `triangular.extend` for the members from this place on, without the penalty."""
    count = f.state["members"]
    for place in range(count if first < count else 0):
        start = max(first, place)
        row, later, out = f.gram[f.members[place]], f.members[start:count], f.factor[place, start:]
        for k in range(len(later)):
            out[k] = row[np.uint64(later[k])]


@kernel
def add_gram_times(f: Quadratic, step: Array, out: Array) -> None:
    """out += gram · step, on the working set. Rows are taken in fours, to spare the writes."""
    size, waiting, (a, b, c) = f.state["size"], 0, (0, 0, 0)
    for d in range(size):
        if step[d] != 0 and waiting == 3:
            first, second, third, fourth = f.gram[a], f.gram[b], f.gram[c], f.gram[d]
            p, q, r, s, waiting = step[a], step[b], step[c], step[d], 0
            for j in range(size):
                out[j] += p * first[j] + q * second[j] + r * third[j] + s * fourth[j]
        elif step[d] != 0:
            a, b, c, waiting = d, a, b, waiting + 1
    for k in range(waiting):
        j = (a, b, c)[k]
        triangular.add_multiple(step[j], f.gram[j], out[:size])
