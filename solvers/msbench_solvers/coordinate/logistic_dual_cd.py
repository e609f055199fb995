"""Dual coordinate descent for L2 logistic regression (Yu, Huang and Lin, 2011).

It keeps w = −X'u / lam, where each u[i] is the loss's derivative at a prediction t[i] of its own.
At the optimum, t = Xw. An intercept is met by the method of multipliers, as in `dual_cd`.
"""

from collections.abc import Iterator

import numpy as np

from msbench import Answer, solver
from msbench.jit import Struct, kernel
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_problems.losses import Logistic
from msbench_solvers.coordinate._dual import Balanced, require_plain_ridge
from msbench_solvers.kernels.gauging import Gauged
from msbench_solvers.kernels.lines import Lines, rows
from msbench_solvers.kernels.products import squared_norm
from msbench_solvers.kernels.shuffle import seed_from, shuffle

#: The columns of a sample's row: u, y, t, and ‖x‖² / lam, which is 0 until the first visit.
_U, _Y, _T, _COUPLING = range(4)
#: At its first visit, a sample's search starts from this margin.
_FIRST_MARGIN = 6.0
#: Newton's method ends with a step in t that is shorter than this.
_SHORT_STEP, _MOST_STEPS = 0.5, 100
#: If that is its only step, it is lengthened by this fraction, where the coupling dominates.
_OVER_RELAXATION = 0.4
#: How many visits ahead a row is prefetched.
_PREFETCH_DISTANCE = 4


class _Dual(Struct):
    X: Lines
    loss: Logistic
    lam: float
    samples: Array
    w: Array


@solver(layout="rows")
def logistic_dual_cd(problem: Composite, rng: np.random.Generator) -> Iterator[Answer]:
    """Coordinate descent on the dual of L2 logistic regression. A step visits each sample."""
    loss = problem.loss_as(Logistic)
    require_plain_ridge(problem)
    problem.require_one_target()
    balanced, (n, p) = Balanced(problem), problem.X.shape
    samples, w = np.zeros((n, 4)), np.zeros(p)
    samples[:, _Y], samples[:, _T] = problem.y, _FIRST_MARGIN * problem.y
    dual = _Dual(rows(balanced.X), loss, problem.lam, samples, w)
    order, state, signs = np.arange(n, dtype=np.uint32), seed_from(rng), -problem.y

    def gauge() -> tuple[float, float]:
        objective, gap = _losses_and_gap(dual)
        paid, unbalanced = balanced.penalty_terms(w, samples[:, _U])
        return objective + paid, gap + unbalanced

    while True:
        _sweep(dual, order, state)
        if balanced.unit:
            w[-1] -= balanced.unit * samples[:, _U].sum() / problem.lam
        yield Gauged(balanced.restore(w), signs * samples[:, _U], gauge=gauge)


@kernel
def _sweep(dual: _Dual, order: Array, state: Array) -> None:
    """For each sample, solve t + coupling · (derivative at t − u) = x·w."""
    X, loss, samples, w = dual.X, dual.loss, dual.samples, dual.w
    shuffle(order, len(order), state)
    for place in range(len(order)):
        X.prefetch(order[min(place + _PREFETCH_DISTANCE, len(order) - 1)])
        i = order[place]
        u, y, t, z = samples[i, _U], samples[i, _Y], samples[i, _T], X.dot(i, w)
        new = u
        if samples[i, _COUPLING] == 0:
            samples[i, _COUPLING], new = squared_norm(X, i) / dual.lam, loss.derivative(t, y)
        coupling = samples[i, _COUPLING]
        for number in range(_MOST_STEPS):
            stiffness = coupling * abs(new) * (1 - abs(new))
            step = (z - t - coupling * (new - u)) / (1 + stiffness)
            if number == 0 and abs(step) < _SHORT_STEP:
                step *= 1 + _OVER_RELAXATION * stiffness / (1 + stiffness)
            if step * t < 0:  # Towards zero the curvature grows, so a full step would overshoot.
                reach = max(2.0, abs(t) / 2)
                step = min(max(step, -reach), reach)
            t += step
            new = loss.derivative(t, y)
            if abs(step) < 2 * _SHORT_STEP:
                break
        samples[i, _U], samples[i, _T] = new, t
        X.add(i, (u - new) / dual.lam, w)


@kernel
def _losses_and_gap(dual: _Dual) -> tuple[float, float]:
    """A sample's part of the gap is how far its loss lies above the tangent at t."""
    loss, samples, z = dual.loss, dual.samples, np.empty(len(dual.samples))
    for i in range(len(z)):
        z[i] = dual.X.dot(i, dual.w)
    total = gap = 0.0
    for i in range(len(z)):
        y, t = samples[i, _Y], samples[i, _T]
        value = loss.value(z[i], y)
        total += value
        gap += value - loss.value(t, y) - samples[i, _U] * (z[i] - t)
    return total, gap
