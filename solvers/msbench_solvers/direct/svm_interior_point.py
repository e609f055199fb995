"""Mehrotra's interior-point method for the hinge losses (Ferris and Munson, 2002).

It takes about fifteen iterations, however the data is scaled. The dual point u is a sum of parts
that each lie in a box, and w is kept as a variable of its own, so that each step factors only a
square matrix of features. Wide data is first reduced to as many features as it has rows.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from msbench import Answer, Unsupported, solver
from msbench.jit import Struct, kernel
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_problems.losses import PiecewiseQuadratic
from msbench_problems.penalties import L2
from msbench_solvers.direct._row_space import MOST_FEATURES, in_row_space
from msbench_solvers.kernels import products, triangular
from msbench_solvers.kernels.centring import centred
from msbench_solvers.kernels.column_gram import Columns, fill_gram
from msbench_solvers.kernels.gauging import Gauged, ridge_gap
from msbench_solvers.kernels.lines import columns, unsigned

_MOST_ITERATIONS = 200
#: A step goes this far of the way to the boundary.
_STEP_SHARE = 0.995
#: The rows of a point or of a step: how far a part is above its lower end and below its upper end,
#: and the multipliers of those ends. Each holds all samples' first parts, and then their second.
_ABOVE, _BELOW, _LOW_FORCE, _HIGH_FORCE = range(4)


class _State(Struct):
    columns: Columns
    ridge: Array
    #: Each part's lower end, and its coefficient in the conjugate of the loss.
    lows: Array
    linear: Array
    w: Array
    point: Array
    #: These follow from the two: u, Xw, and the gradient of the Lagrangian in w.
    u: Array
    z: Array
    stationarity: Array
    factor: Array


@solver(layout="columns")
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

    s, signs = _start(problem, loss), loss.dual_signs(problem.y)
    gauge = partial(ridge_gap, loss, problem.y, s.ridge, (s.w, s.z, s.u, s.stationarity))
    for _ in range(_MOST_ITERATIONS):
        if not _iterate(s):  # Rounding has ended all progress.
            return
        yield Gauged(expand(uncentre(s.w)), signs * s.u, gauge=gauge)


def _start(problem: Composite, loss: PiecewiseQuadratic) -> _State:
    """Put each part in the middle of its box."""
    (n, p), y, zeros = problem.X.shape, problem.y, np.zeros(len(problem.y))
    low, high = (end + zeros for end in loss.domain(y))
    lows, widths, linear = low, high - low, y
    if loss.kink():  # The conjugate is linear on each side of zero.
        lows, widths = np.concatenate([low, zeros]), np.concatenate([-low, high])
        linear = np.concatenate([y - loss.kink(), y + loss.kink()])
    point = np.empty((4, len(lows)))
    point[:_LOW_FORCE], point[_LOW_FORCE:] = widths / 2, np.abs(linear).mean() or 1.0
    own = Columns(columns(problem.X), np.arange(p), np.empty(n), False, np.empty(p))
    ridge, w, factor = problem.lam * problem.penalty.weights, np.zeros(p), np.empty((p, p))
    s = _State(own, ridge, lows, linear, w, point, np.empty(n), zeros, np.empty(p), factor)
    _find_dual(s)
    return s


@kernel
def _iterate(s: _State) -> bool:
    """Take a predictor and a corrector step. Say whether the result is finite."""
    point, n, parts = s.point, len(s.u), len(s.lows)
    step, dw, dz = np.zeros((4, parts)), np.empty(len(s.w)), np.empty(n)
    give = np.empty(parts)
    for k in range(parts):
        low_stiffness = point[_LOW_FORCE, k] / point[_ABOVE, k]
        give[k] = 1 / (low_stiffness + point[_HIGH_FORCE, k] / point[_BELOW, k])
    _add_parts(give, s.columns.weights)
    fill_gram(s.columns, 0, len(dw), s.factor)
    for j in range(len(dw)):
        s.factor[j, j] = s.factor[j, j] + s.ridge[j] or 1.0
    triangular.extend(s.factor, 0, len(dw), dw)

    length = min(1.0, _find_step(s, give, 0.0, (step, dw, dz)))
    now, reached = _mean_product(point, step, 0.0), _mean_product(point, step, length)
    length = min(1.0, _STEP_SHARE * _find_step(s, give, now * (reached / now) ** 3, (step, dw, dz)))
    if not math.isfinite(length * _mean_product(point, step, length)):
        return False
    for row in range(4):
        triangular.add_multiple(length, step[row], point[row])
    triangular.add_multiple(length, dw, s.w)
    triangular.add_multiple(length, dz, s.z)
    _find_dual(s)
    return True


@kernel
def _find_step(s: _State, give: Array, aim: float, out: tuple[Array, Array, Array]) -> float:
    """Find the step that takes each product of a distance and its multiplier to `aim`.

    `out` gets the steps of the point, of w and of Xw. The first comes with a guess, whose second
    order terms are corrected for. Returns the length that reaches the boundary.
    """
    (step, dw, dz), point, X, n = out, s.point, s.columns.X, len(s.u)
    pull, low_aim, high_aim = step[_ABOVE], step[_LOW_FORCE], step[_HIGH_FORCE]
    for first in range(0, len(give), n):
        for i in range(n):
            k = unsigned(first + i)
            low_aim[k] = (aim - step[_ABOVE, k] * step[_LOW_FORCE, k]) / point[_ABOVE, k]
            high_aim[k] = (aim - step[_BELOW, k] * step[_HIGH_FORCE, k]) / point[_BELOW, k]
            pull[k] = give[k] * (s.z[i] - s.linear[k] + low_aim[k] - high_aim[k])
    _add_parts(pull, dz)
    for j in range(len(dw)):
        dw[j] = -s.stationarity[j] - X.dot(j, dz)
    triangular.solve(s.factor, dw)
    dz[:] = 0.0
    products.combine(X, s.columns.chosen, dw, dz)
    fastest = 0.0
    for first in range(0, len(give), n):
        for i in range(n):
            k = unsigned(first + i)
            du = pull[k] + give[k] * dz[i]
            low_rate, high_rate = du / point[_ABOVE, k], -du / point[_BELOW, k]
            step[_ABOVE, k], step[_BELOW, k] = du, -du
            step[_LOW_FORCE, k] = low_aim[k] - point[_LOW_FORCE, k] * (1 + low_rate)
            step[_HIGH_FORCE, k] = high_aim[k] - point[_HIGH_FORCE, k] * (1 + high_rate)
    for row in range(4):
        for k in range(len(give)):
            if -step[row, k] > fastest * point[row, k]:
                fastest = -step[row, k] / point[row, k]
    return 1 / fastest


@kernel
def _mean_product(point: Array, step: Array, length: float) -> float:
    total = 0.0
    for distance, force in ((_ABOVE, _LOW_FORCE), (_BELOW, _HIGH_FORCE)):
        for k in range(point.shape[1]):
            moved = point[distance, k] + length * step[distance, k]
            total += moved * (point[force, k] + length * step[force, k])
    return total / (2 * point.shape[1])


@kernel
def _find_dual(s: _State) -> None:
    _add_parts(s.point[_ABOVE], s.u)
    for first in range(0, len(s.lows), len(s.u)):
        triangular.add_multiple(1.0, s.lows[first:], s.u)
    for j in range(len(s.w)):
        s.stationarity[j] = s.ridge[j] * s.w[j] + s.columns.X.dot(j, s.u)


@kernel
def _add_parts(values: Array, out: Array) -> None:
    """Give each sample the sum of its parts' values."""
    out[:] = 0.0
    for first in range(0, len(values), len(out)):
        triangular.add_multiple(1.0, values[first:], out)
