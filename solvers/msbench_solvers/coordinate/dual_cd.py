"""Dual coordinate descent with shrinking (Hsieh, Chang, Lin, Keerthi and Sundararajan, 2008).

It minimises Σ loss*(u[i]) + ‖X'u‖² / (2 lam) in one u[i] at a time, and keeps
w = −X'u / lam. An intercept adds the constraint Σ u = 0, met by the method of multipliers.
"""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from msbench import Answer, solver
from msbench.jit import Struct, kernel, prefetch
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_problems.losses import PiecewiseQuadratic
from msbench_problems.multiclass import SumHinge
from msbench_solvers.coordinate._dual import Balanced, require_plain_ridge, sum_hinge_sweeps
from msbench_solvers.kernels.gauging import Gauged
from msbench_solvers.kernels.lines import Lines, rows
from msbench_solvers.kernels.products import squared_norm
from msbench_solvers.kernels.shuffle import seed_from, shuffle

#: How many visits ahead a row is prefetched.
_PREFETCH_DISTANCE = 8
#: A sample is set aside when a bound holds it by this fraction of the last sweep's violation.
_SHRINK = 0.1
#: When the violation has fallen to this fraction of its first value since the last reactivation,
#: the samples that were set aside, but are held by less than that first value, are reactivated.
_REACTIVATE_AT = 0.3
#: Once in this many reactivations, every sample is reactivated.
_REACTIVATE_ALL_EVERY = 6
#: In random order, a step is this multiple of the exact one (Mangasarian and Musicant, 1999).
_RELAXATION = 1.25


class _Dual(Struct):
    X: Lines
    loss: PiecewiseQuadratic
    lam: float
    #: A row for each sample, so that one cache line serves a visit: u, y, the step size (0 until it
    #: is first needed), and how firmly a bound held u at the last visit.
    samples: Array
    w: Array
    #: The value in the intercept's column, or 0 if there is none.
    unit: float
    relaxation: float


@solver(layout="rows")
def dual_cd(
    problem: Composite,
    rng: np.random.Generator,
    order: Literal["shuffled", "cyclic"] = "shuffled",
    shrinking: bool = True,
) -> Iterator[Answer]:
    """Coordinate descent on the dual. A step makes about n visits."""
    require_plain_ridge(problem)
    if isinstance(problem.loss, SumHinge):
        yield from sum_hinge_sweeps(problem, rng if order == "shuffled" else None)
    loss = problem.loss_as(PiecewiseQuadratic)
    problem.require_one_target()
    balanced, (n, p) = Balanced(problem), problem.X.shape
    samples, w = np.zeros((n, 4)), np.zeros(p)
    samples[:, 1] = balanced.problem.y
    relaxation = _RELAXATION if order == "shuffled" else 1.0
    dual = _Dual(rows(balanced.X), loss, problem.lam, samples, w, balanced.unit, relaxation)

    def gauge() -> tuple[float, float]:
        objective, gap = _losses_and_gap(dual)
        paid, unbalanced = balanced.penalty_terms(w, samples[:, 0])
        return objective + paid, gap + unbalanced

    queue, state = np.arange(n, dtype=np.uint32), seed_from(rng)
    sign, switches = loss.dual_signs(problem.y), (order == "shuffled", shrinking)
    progress = n, np.inf, -1.0, 0
    while True:
        progress = _sweeps(dual, queue, state, progress, switches)
        yield Gauged(balanced.restore(w), sign * samples[:, 0], gauge=gauge)


@kernel
def _losses_and_gap(dual: _Dual) -> tuple[float, float]:
    total = gap = 0.0
    for i in range(len(dual.samples)):
        u, y, z = dual.samples[i, 0], dual.samples[i, 1], dual.X.dot(i, dual.w)
        value = dual.loss.value(z, y)
        total += value
        gap += value + dual.loss.conjugate(u, y) - z * u
    return total, gap


@kernel
def _sweeps(
    dual: _Dual,
    order: Array,
    state: Array,
    progress: tuple[int, float, float, int],
    switches: tuple[bool, bool],
) -> tuple[int, float, float, int]:
    """Sweep over the active samples until about n visits are made, and return the new progress.

    `progress` holds the number of active samples, the threshold for shrinking, the first violation
    since the last reactivation (or -1), and the number of reactivations. `switches` says whether to
    shuffle and whether to shrink.
    """
    (active, threshold, first_violation, reactivations), n, visits = progress, len(order), 0
    shuffled, shrinking = switches
    while visits < n:
        visits += active + 10
        if shuffled:
            shuffle(order, active, state)
        active, violation = _sweep(dual, order, active, threshold)
        if dual.unit:
            imbalance = 0.0
            for i in range(n):
                imbalance += dual.samples[i, 0]
            dual.w[-1] -= dual.unit * imbalance / dual.lam
            violation = max(violation, dual.unit**2 * abs(imbalance) / dual.lam)
        if first_violation < 0:
            first_violation = violation
        if shrinking:
            threshold = _SHRINK * violation
        if violation <= _REACTIVATE_AT * first_violation or active == 0:
            reactivations += 1
            reactivates_all = not shrinking or reactivations % _REACTIVATE_ALL_EVERY == 0
            margin = np.inf if reactivates_all else first_violation
            active, first_violation = 0, -1.0
            for i in range(n):
                order[active] = i
                active += not dual.samples[i, 3] > margin
    return active, threshold, first_violation, reactivations


@kernel
def _sweep(dual: _Dual, order: Array, active: int, threshold: float) -> tuple[int, float]:
    """Visit order[:active]. A sample held at a bound by more than `threshold` is set aside.

    Returns how many stay active, and the largest projected gradient.
    """
    X, loss, samples, w = dual.X, dual.loss, dual.samples, dual.w
    kink, softness, inverse_lam = loss.kink(), loss.softness(), 1 / dual.lam
    kept, violation = 0, 0.0
    for place in range(active):
        if place + 2 * _PREFETCH_DISTANCE < active:
            prefetch(samples, 4 * order[place + 2 * _PREFETCH_DISTANCE])
            X.prefetch(order[place + _PREFETCH_DISTANCE])
        i = order[place]
        u, y = samples[i, 0], samples[i, 1]
        low, high = loss.domain(y)
        slope = y + softness * u - X.dot(i, w)
        # The dual's one-sided derivatives in u[i], towards more and towards less.
        up = slope + (kink if u >= 0 else -kink) if u < high else np.inf
        down = -slope + (kink if u <= 0 else -kink) if u > low else np.inf
        descent = samples[i, 3] = min(up, down)
        if descent > threshold:
            continue
        order[place], order[kept] = order[kept], i
        kept += 1
        violation = max(violation, -descent)
        if samples[i, 2] == 0:  # Found now, while the row is in the cache.
            curvature = squared_norm(X, i) * inverse_lam + softness
            samples[i, 2] = dual.relaxation / max(curvature, 1e-200)
        step = samples[i, 2]
        new = u - step * slope
        new = min(max(new - min(max(new, -step * kink), step * kink), low), high)
        if new != u:
            samples[i, 0] = new
            X.add(i, (u - new) * inverse_lam, w)
    return kept, violation
