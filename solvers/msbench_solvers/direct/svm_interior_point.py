"""Mehrotra's interior-point method for the hinge losses (Ferris and Munson, 2002).

It takes about fifteen iterations, however the data is scaled. The dual point u is a sum of parts
that each lie in a box, and w is kept as a variable of its own, so that each step factors only a
square matrix of features. Wide data is first reduced to as many features as it has rows.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from msbench import Answer, Unsupported, solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_problems.losses import PiecewiseQuadratic
from msbench_problems.penalties import L2
from msbench_solvers.direct._row_space import MOST_FEATURES, in_row_space
from msbench_solvers.kernels.centring import centred
from msbench_solvers.kernels.gram import gram_inverse

_MOST_ITERATIONS = 200
#: A step goes this far of the way to the boundary.
_STEP_SHARE = 0.995


class _Point(NamedTuple):
    """A point, or a step. All but w have a row for each part of u, and a column for each sample."""

    w: Array
    #: How far a part is above its lower end and below its upper end, and the ends' multipliers.
    above: Array
    below: Array
    low_force: Array
    high_force: Array

    def moved(self, step: "_Point", length: float) -> "_Point":
        return _Point(*(own + length * change for own, change in zip(self, step, strict=True)))

    def longest(self, step: "_Point") -> float:
        """Give the longest step, up to 1, that turns nothing but w negative."""
        pairs = zip(self[1:], step[1:], strict=True)
        return float(1 / max(1.0, *(np.max(-change / own) for own, change in pairs)))

    @property
    def mean_product(self) -> float:
        total = np.vdot(self.above, self.low_force) + np.vdot(self.below, self.high_force)
        return float(total) / (2 * self.above.size)


@solver(layout="rows")
def svm_interior_point(problem: Composite) -> Iterator[Answer]:
    """Newton steps on the optimality conditions of an SVM or SVR with the plain hinge."""
    loss = problem.loss_as(PiecewiseQuadratic)
    problem.penalty_as(L2)
    problem.require_one_target()
    if loss.differentiable:
        raise Unsupported("takes only losses with a kink")
    problem, expand = in_row_space(problem)
    problem, uncentre = centred(problem)
    if problem.X.shape[1] > MOST_FEATURES:
        raise Unsupported(f"would factor a matrix of over {MOST_FEATURES:,} features")

    y, signs = problem.y, loss.dual_signs(problem.y)
    low, high = (np.broadcast_to(end, y.shape) for end in loss.domain(y))
    lows, widths, linear = low[None], (high - low)[None], y[None]
    if loss.kink():  # The conjugate is linear on each side of zero.
        lows, widths = np.array([low, 0 * low]), np.array([-low, high])
        linear = np.array([y - loss.kink(), y + loss.kink()])
    force = np.full(lows.shape, np.abs(linear).mean() or 1.0)
    point = _Point(np.zeros(problem.shape), widths / 2, widths / 2, force, force)
    for _ in range(_MOST_ITERATIONS):
        try:
            step_for = _newton_system(problem, point, lows, linear)
        except np.linalg.LinAlgError:  # Rounding has ended all progress.
            return
        guess = step_for(0.0, 0.0)
        reached = point.moved(guess, point.longest(guess)).mean_product
        aim = point.mean_product * (reached / point.mean_product) ** 3
        step = step_for(aim - guess.above * guess.low_force, aim - guess.below * guess.high_force)
        point = point.moved(step, _STEP_SHARE * point.longest(step))
        if not np.isfinite(point.w).all():
            return
        yield Answer(expand(uncentre(point.w)), signs * (lows + point.above).sum(axis=0))


def _newton_system(
    problem: Composite, point: _Point, lows: Array, linear: Array
) -> Callable[..., _Point]:
    """Factor the system. Give the function from the aims for the two products to the step."""
    X, ridge = problem.X, problem.lam * problem.penalty.weights
    _, above, below, low_force, high_force = point
    stationarity = ridge * point.w + X.T @ (lows + above).sum(axis=0)
    slack = X @ point.w - linear
    give = 1 / (low_force / above + high_force / below)
    inverse = gram_inverse(X, give.sum(axis=0), ridge, slack=1e-15)

    def step_for(low_aim: Array | float, high_aim: Array | float) -> _Point:
        pull = give * (slack + low_aim / above - high_aim / below)
        dw = inverse(-stationarity - X.T @ pull.sum(axis=0))
        du = pull + give * (X @ dw)
        low_change = (low_aim - low_force * du) / above - low_force
        return _Point(dw, du, -du, low_change, (high_aim + high_force * du) / below - high_force)

    return step_for
