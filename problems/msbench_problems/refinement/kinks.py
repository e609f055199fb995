"""Solve the optimality conditions near an answer, for the losses of support vector machines.

At a kink the loss's derivative says nothing of the dual point, and with a large C it says little
near one. So each sample may take any derivative that the loss has close to its prediction, and
bounded least squares chooses those that make the answer stationary.
"""

from collections.abc import Iterator

import numpy as np
import scipy

from msbench_problems import arrays
from msbench_problems.arrays import EPSILON, Array
from msbench_problems.composite import Composite
from msbench_problems.losses import PiecewiseQuadratic

#: How close to a prediction the derivative may be taken, as a fraction of the size of that
#: prediction's terms. Each width is tried in turn.
_WIDTHS = (1e-14, 1e-11, 1e-8, 1e-5, 1e-2)
#: The most multiplications that one bounded least-squares problem may cost.
_MAX_WORK = 1e9
#: The condition of an unpenalised feature must hold exactly, so it outweighs the others by this.
_EMPHASIS = 1e4


def kink_points(problem: Composite, w: Array) -> Iterator[tuple[Array, Array]]:
    """Pairs of a primal and a dual point near w."""
    loss, X, y = problem.loss_as(PiecewiseQuadratic), problem.X, problem.y
    z, sizes = problem.predict(w), abs(X) @ np.abs(w) + np.abs(y)
    for width in _WIDTHS:
        low, high = loss.derivative(z - width * sizes, y), loss.derivative(z + width * sizes, y)
        count = int(np.count_nonzero(low < high))
        if count**2 * len(w) * min(count, len(w)) > _MAX_WORK:
            return
        u = _most_stationary(problem, w, low, high)
        yield w, u

        # A derivative inside its range fixes that sample's prediction. Aiming a few roundings to
        # the side where the loss is lower keeps C from multiplying a rounding error.
        held = np.flatnonzero((low < u) & (u < high))
        if len(held):
            aim = y + loss.softness() * u + np.sign(u) * (loss.kink() - 4 * EPSILON * sizes)
            moved = w + arrays.least_squares(X[held], (aim - z)[held])
            yield moved, _most_stationary(problem, moved, low, high)


def _most_stationary(problem: Composite, w: Array, low: Array, high: Array) -> Array:
    """Find the u between `low` and `high` that brings X'u + lam · penalty'(w) nearest to zero."""
    u, undecided = np.clip(0.0, low, high), np.flatnonzero(low < high)
    A = arrays.dense(problem.X[undecided]).T
    if not A.any():
        return u
    free, lengths = problem.penalty.weights == 0, np.linalg.norm(A, axis=1)
    emphasis = np.full(len(w), 1 / (lengths[~free].max(initial=0.0) or 1.0))
    emphasis[free] = _EMPHASIS / np.where(lengths[free] > 0, lengths[free], 1.0)
    penalty_gradient = problem.lam * problem.penalty.subgradient(w)
    for _ in range(2):  # The second pass removes the rounding error of the first.
        residual = emphasis * (problem.X.T @ u + penalty_gradient)
        if not 0 < (size := np.linalg.norm(residual)) < np.inf:
            break
        room = (low - u)[undecided] / size, (high - u)[undecided] / size
        fit = scipy.optimize.lsq_linear(
            emphasis[:, None] * A, -residual / size, room, method="bvls", tol=1e-15
        )
        u[undecided] += size * fit.x
        u = np.clip(u, low, high)
    return u
