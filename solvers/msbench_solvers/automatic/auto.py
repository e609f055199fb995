"""One solver for every convex `Composite` and path, which chooses among the others on the clock."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from msbench import Answer, solver
from msbench_problems import Composite, CompositePath, Separable
from msbench_problems.losses import PiecewiseQuadratic, Squared
from msbench_problems.multiclass import SumHinge
from msbench_problems.null_model import null_model
from msbench_problems.penalties import L2, GroupL1, l1_share
from msbench_solvers.automatic._stopping import Gap, until_closed
from msbench_solvers.coordinate.block_cd import block_cd
from msbench_solvers.coordinate.dual_cd import dual_cd
from msbench_solvers.coordinate.working_set import working_set
from msbench_solvers.direct import _row_space, active_set
from msbench_solvers.direct.cholesky_newton import cholesky_newton
from msbench_solvers.direct.svm_interior_point import svm_interior_point
from msbench_solvers.gradient.lbfgs import quasi_newton
from msbench_solvers.gradient.newton import newton
from msbench_solvers.gradient.subgradient import subgradient
from msbench_solvers.proximal.sparsa import sparsa

#: A matrix product makes this many multiplications in the time in which a pass reads one entry.
_PRODUCT_SPEED = 10
#: Python's overhead in one step of a method, in entries read.
_STEP_OVERHEAD = 100_000
#: One problem on wide data with this many entries is left to descent, which reads a sketch of it.
_LARGE = 1_000_000
#: The usual numbers of steps of the two methods that factor a matrix at each.
_NEWTON_STEPS, _INTERIOR_STEPS = 8, 18


class _Stage(NamedTuple):
    """A method, and the steps past which the next stage would be quicker."""

    method: Callable[[Composite], Iterable[Any]]
    most_steps: float = math.inf


def _layout(problem: Composite) -> str:
    by_coordinates = isinstance(problem.penalty, (Separable, GroupL1)) and problem.y.ndim == 1
    return "columns" if by_coordinates and not isinstance(problem.penalty, L2) else "rows"


@solver(restart="tol", layout=_layout)
def auto(
    problem: Composite | CompositePath, rng: np.random.Generator, tol: float = 1e-6
) -> Iterator[Answer]:
    """Our best for any convex problem or path. It ends when its own gap shows an error of `tol`."""
    problem.require_convexity()
    path = problem if isinstance(problem, CompositePath) else None
    rows, reached = None, 0
    if most_features := _room_for_active_set(problem):
        rows, reached, has_stalled = active_set.follow_path(problem, tol, most_features)
        if reached == len(rows) and not (has_stalled and path is None):
            yield Answer(rows if path else rows[0])
            return
    null_objective = problem.value(null_model(problem))
    if path is None:
        start = problem.initial if rows is None else rows[0]
        yield from _by_stages(replace(problem, initial=start), rng, null_objective, tol)
        return
    rows = np.zeros((len(path.ratios), *path.shape)) if rows is None else rows
    for index in range(reached, len(rows)):
        point = path.point(index, rows[max(index - 1, reached)])
        *_, answer = _by_stages(point, rng, null_objective, tol)
        rows[index] = answer.w
    yield Answer(rows)


def _room_for_active_set(problem: Composite) -> int:
    """Give the size of working set up to which pivoting beats coordinate descent, or else 0."""
    is_squares = isinstance(problem.loss, Squared) and problem.y.ndim == 1
    if not (is_squares and l1_share(problem.penalty)):
        return 0
    points = len(problem.ratios) if isinstance(problem, CompositePath) else 1
    if points == 1 and problem.X.size > _LARGE and problem.X.shape[1] > len(problem.y):
        return 0
    # Pivoting costs the cube of that size in all, and descent some passes for each point.
    room = (_PRODUCT_SPEED * 30 * points * (problem.X.size + _STEP_OVERHEAD)) ** (1 / 3)
    return min(int(room), active_set.MOST_FEATURES)


def _by_stages(
    problem: Composite, rng: np.random.Generator, null_objective: float, tol: float
) -> Iterator[Answer]:
    gap = Gap(problem, null_objective, tol)
    for stage in _stages(problem, rng):
        yield from until_closed(stage.method(problem), gap, stage.most_steps)
        if gap.is_closed:
            return
        problem = replace(problem, initial=gap.best.w)


def _stages(problem: Composite, rng: np.random.Generator) -> list[_Stage]:
    """List the methods in the order in which they are tried."""
    loss, penalty, has_one_target = problem.loss, problem.penalty, problem.y.ndim == 1
    if not loss.differentiable:
        return _for_kinks(problem, rng)
    if isinstance(penalty, L2):
        steps = _NEWTON_STEPS * _passes_for_a_factor(problem) / 2
        if not has_one_target or steps == math.inf:
            return [_Stage(quasi_newton), _Stage(newton)]
        is_worth_a_try = steps > 3 * _NEWTON_STEPS
        return [*[_Stage(quasi_newton, steps)] * is_worth_a_try, _Stage(cholesky_newton)]
    if has_one_target and isinstance(penalty, Separable):
        return [_Stage(working_set), _Stage(sparsa)]
    if has_one_target and isinstance(penalty, GroupL1) and loss.smoothness() < math.inf:
        return [_Stage(block_cd), _Stage(sparsa)]
    return [_Stage(sparsa)]


def _for_kinks(problem: Composite, rng: np.random.Generator) -> list[_Stage]:
    weights = problem.penalty.weights[: -1 if problem.intercept else None]
    has_plain_ridge = isinstance(problem.penalty, L2) and problem.lam > 0 and np.all(weights == 1)
    if not (has_plain_ridge and isinstance(problem.loss, (PiecewiseQuadratic, SumHinge))):
        return [_Stage(subgradient)]
    descent = partial(dual_cd, rng=rng)
    steps = _INTERIOR_STEPS * _passes_for_a_factor(problem) / 4
    if problem.y.ndim > 1 or steps == math.inf:
        return [_Stage(descent)]
    return [_Stage(descent, steps), _Stage(svm_interior_point)]


def _passes_for_a_factor(problem: Composite) -> float:
    """Estimate what one step that forms and factors a Hessian costs, in passes over the data."""
    (n, p), entries = problem.X.shape, problem.X.size
    size = min(n, p)
    if size >= _row_space.MOST_FEATURES or (n < p and not problem.lam):
        return math.inf
    is_sparse = sp.issparse(problem.X) and p <= n
    forming = 2 * entries**2 / n if is_sparse else n * size**2 / 2 / _PRODUCT_SPEED
    cost = forming + size**3 / 3 / _PRODUCT_SPEED + 6 * min(entries, n * size) + _STEP_OVERHEAD
    return cost / (entries + _STEP_OVERHEAD)
