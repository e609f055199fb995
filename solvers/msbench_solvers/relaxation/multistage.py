"""Multi-stage convex relaxation (Zhang, 2010 and 2013).

If g(|w|) is concave in h = |w|^q, it is the least of the affine functions v·h + constant, by
concave duality. The method alternates between w, which is a convex problem, and v, which is the
slope of g in h. From the first stage on, each stage lowers the nonconvex objective.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice
from typing import Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from msbench import Chosen, Unsupported, choice, solver
from msbench_problems import Composite, Separable, arrays
from msbench_problems.arrays import Array
from msbench_problems.null_model import gradient_scale
from msbench_problems.penalties import L1, L2
from msbench_solvers.coordinate.working_set import working_set

#: Stands for an infinite weight, whose product with zero would be NaN.
_HUGE = 1e100
_MAX_INNER_STEPS = 100_000


@solver(layout="columns")
def multistage(
    problem: Composite,
    rng: np.random.Generator,
    inner: Chosen = choice(working_set),
    q: Literal[1, 2] = 1,
    accuracy: PositiveFloat = 1e-7,
    stages: PositiveInt | None = None,
) -> Iterator[Array]:
    """Reweighted L1 (q=1) or ridge (q=2) stages, each by the `inner` solver. A step is a stage."""
    penalty = problem.penalty_as(Separable)
    if not penalty.concave:
        raise Unsupported(f"the {type(penalty).__name__} penalty is not concave")
    problem.require_gradient()
    tolerance = accuracy * gradient_scale(problem)
    w, v = problem.start(), np.ones(problem.shape[0])
    problem.require_one_target()
    for stage in islice(count(), stages):
        # Stage q = 2 has the penalty Σ v w², and L2 is half of that.
        convex = L1(penalty.weights * v) if q == 1 else L2(2 * penalty.weights * v)
        before, w = w, _solve(inner, replace(problem, penalty=convex, initial=w), rng, tolerance)
        yield w if q == 1 else _sparsified(problem, penalty, w)
        if stage and np.array_equal(w, before):
            return
        # |w| is not smooth in w² at 0, so q = 2 rounds it off, by less at each stage.
        u = np.abs(w) if q == 1 else np.hypot(w, 0.01 * 0.5 ** min(stage, 100))
        with np.errstate(divide="ignore"):
            v = np.minimum(penalty.slope(u) / (q * u ** (q - 1)), _HUGE)


def _solve(inner: Chosen, stage: Composite, rng: np.random.Generator, tolerance: float) -> Array:
    """Run the inner solver on one stage, until its optimality residual is within the tolerance.

    The duality gap is not used, since with zero weights it is costly to compute.
    """
    check = 1
    for step, answer in enumerate(islice(inner.answers(stage, rng), _MAX_INNER_STEPS), start=1):
        if step >= check:
            w, check = np.asarray(answer.w), step + 1 + step // 10
            if stage.penalty.violation(w, stage.gradient(w), stage.lam) <= tolerance:
                break
    return np.array(answer.w, dtype=np.float64)


def _sparsified(problem: Composite, penalty: Separable, w: Array) -> Array:
    """Ridge stages give no exact zeros. Zero the coordinates that an L1 step of their own would."""
    curvatures = problem.require_smoothness() * arrays.squared_norms(problem.X, axis=1)
    with np.errstate(all="ignore"):
        penalty_slope = problem.lam * penalty.weights * penalty.slope(np.abs(w))
    return np.where(np.abs(curvatures * w - problem.gradient(w)) < penalty_slope, 0.0, w)
