"""Which methods `auto` tries, and for how long, by the kind, shape and sparsity of a problem.

Costs are counted in *passes*: the time in which a product with a vector reads all of the data.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from msbench_problems import Composite, CompositePath, Separable
from msbench_problems.arrays import Array
from msbench_problems.losses import Logistic, PiecewiseQuadratic
from msbench_problems.multiclass import SumHinge
from msbench_problems.penalties import L2, GroupL1, l1_share
from msbench_solvers.coordinate._dual import has_plain_ridge
from msbench_solvers.coordinate.block_cd import block_cd
from msbench_solvers.coordinate.dual_cd import dual_cd
from msbench_solvers.coordinate.logistic_dual_cd import logistic_dual_cd
from msbench_solvers.coordinate.working_set import working_set
from msbench_solvers.direct.active_set import MOST_FEATURES, follow_path
from msbench_solvers.direct.svm_interior_point import svm_interior_point
from msbench_solvers.gradient._smooth import Smooth
from msbench_solvers.gradient.lbfgs import lbfgs_steps
from msbench_solvers.gradient.newton import newton_steps
from msbench_solvers.gradient.subgradient import subgradient
from msbench_solvers.kernels.gauging import Gauged
from msbench_solvers.proximal.sparsa import sparsa

#: A matrix product makes this many multiplications in the time in which a pass reads one entry.
_PRODUCT_SPEED = 6
#: A stored entry of a sparse matrix takes as long to read as this many of a dense one.
_SPARSE_ENTRY = 4
#: Python's overhead in one step of a method, in entries read.
_STEP_OVERHEAD = 100_000
#: Up to this many passes, a factor of the Hessian is worth making from the start.
_CHEAP_FACTOR = 24
#: The same for the interior-point method. It takes about this many steps, each with a factor and
#: this many passes. A step of dual descent takes two.
_CHEAP_INTERIOR, _INTERIOR_STEPS, _INTERIOR_PASSES = 3, 18, 8
#: Dual descent has its first look after this many steps, and on the logistic loss this many in all.
_DUAL_LOOK, _DUAL_STEPS = 6, 100
#: Wide data is reduced to its row space if that takes no more passes than this.
_CHEAP_ROW_SPACE = 50
#: Pivoting may cost this many passes for each point, before descent takes over. Descent is quick on
#: sparse data, and there pivoting gets the second number if it must factor again and again.
_PIVOTING_PASSES, _REFACTORING_PASSES = 400, 2
#: Data is tall with this many rows for each feature.
_TALL = 80
#: One problem on wide data whose pass reads more than this is left to descent, which screens it.
_LARGE = 3_000_000


class Stage(NamedTuple):
    """A method, and the steps past which the next stage would be quicker."""

    method: Callable[[Composite], Iterable[Any]]
    most_steps: float = math.inf
    #: The step after which its gap is first worth a look.
    first_look: int = 1


def layout(problem: Composite) -> str:
    """Give the layout of the first method. It is judged before the storage is made compact."""
    if isinstance(problem.penalty, L2):
        by_columns = _factors_from_the_start(problem)
    else:
        by_columns = isinstance(problem.penalty, (Separable, GroupL1)) and problem.y.ndim == 1
    return "columns compact" if by_columns else "rows compact"


def suits_row_space(problem: Composite) -> bool:
    n, p = problem.X.shape
    if not (2 * n <= p and n < MOST_FEATURES and has_plain_ridge(problem)):
        return False
    return _passes_for_a_factor(problem) <= _CHEAP_ROW_SPACE


def room_for_active_set(problem: Composite) -> int:
    """Give the size of working set up to which `active_set` beats the stages, or else 0."""
    share = 1.0 if isinstance(problem.penalty, GroupL1) else l1_share(problem.penalty)
    if share is None or problem.y.ndim > 1 or not problem.loss.differentiable:
        return 0
    if share * problem.lam == 0:
        return MOST_FEATURES if _factors_from_the_start(problem) else 0
    points = len(problem.ratios) if isinstance(problem, CompositePath) else 1
    (n, p), cost = problem.X.shape, _pass_cost(problem)
    if points == 1 and cost > _LARGE and p > n:
        return 0
    is_sparse, has_groups = sp.issparse(problem.X), isinstance(problem.penalty, GroupL1)
    refactors = has_groups or (points == 1 and not problem.loss.quadratic)
    passes = _REFACTORING_PASSES if is_sparse and refactors else _PIVOTING_PASSES
    # Pivoting costs the cube of that size in all.
    room = min(int((_PRODUCT_SPEED * passes * points * cost) ** (1 / 3)), MOST_FEATURES)
    return 0 if is_sparse and has_groups and p > 2 * room else room


def stages(problem: Composite, rng: np.random.Generator, tol: float) -> list[Stage]:
    """List the methods in the order in which they are tried."""
    loss, penalty, has_one_target = problem.loss, problem.penalty, problem.y.ndim == 1
    if not loss.differentiable:
        return _for_kinks(problem, rng)
    if isinstance(penalty, L2):
        return _for_smooth(problem, rng, tol)
    if has_one_target and isinstance(penalty, Separable):
        return [Stage(working_set), Stage(sparsa)]
    if has_one_target and isinstance(penalty, GroupL1) and loss.smoothness() < math.inf:
        return [Stage(block_cd), Stage(sparsa)]
    return [Stage(sparsa)]


def _for_smooth(problem: Composite, rng: np.random.Generator, tol: float) -> list[Stage]:
    quasi_newton = partial(_gauged, partial(lbfgs_steps, memory=10, preconditioned=True))
    newton = partial(_gauged, newton_steps)
    if problem.y.ndim > 1:
        return [Stage(quasi_newton), Stage(newton)]
    factor_cost = _passes_for_a_factor(problem)
    exact = [Stage(partial(_by_active_set, tol))] * (factor_cost < math.inf)
    if sp.issparse(problem.X) and isinstance(problem.loss, Logistic) and has_plain_ridge(problem):
        return [
            Stage(partial(logistic_dual_cd, rng=rng), _DUAL_STEPS, _DUAL_LOOK),
            Stage(newton),
            *exact,
        ]
    if _suits_sampling(problem):
        return [Stage(quasi_newton, first_look=2), *exact]
    return [Stage(newton, first_look=3), *exact]


def _for_kinks(problem: Composite, rng: np.random.Generator) -> list[Stage]:
    if not (has_plain_ridge(problem) and isinstance(problem.loss, (PiecewiseQuadratic, SumHinge))):
        return [Stage(subgradient)]
    descent, interior = partial(dual_cd, rng=rng), Stage(svm_interior_point, first_look=7)
    steps = _INTERIOR_STEPS * (_passes_for_a_factor(problem) + _INTERIOR_PASSES) / 2
    if problem.y.ndim > 1 or steps == math.inf:
        return [Stage(descent, first_look=_DUAL_LOOK)]
    if _factors_from_the_start(problem):
        return [interior, Stage(descent)]
    return [Stage(descent, steps, _DUAL_LOOK), interior]


def _gauged(steps_of: Callable[[Smooth], Iterator[Array]], problem: Composite) -> Iterator[Gauged]:
    f = Smooth(problem)
    return (Gauged(w, gauge=f.gauge) for w in steps_of(f))


def _by_active_set(tol: float, problem: Composite) -> Array:
    return follow_path(problem, tol, MOST_FEATURES).rows


def _factors_from_the_start(problem: Composite) -> bool:
    n, p = problem.X.shape
    most = _CHEAP_FACTOR if problem.loss.differentiable else _CHEAP_INTERIOR
    if problem.y.ndim > 1 or p >= 2 * n or _suits_sampling(problem):
        return False
    return _passes_for_a_factor(problem) <= most


def _suits_sampling(problem: Composite) -> bool:
    """Whether a sample of the rows gives a good Hessian, for much less than all of them do."""
    n, p = problem.X.shape
    if problem.loss.quadratic or n < _TALL * p or sp.issparse(problem.X):
        return False
    return problem.loss.differentiable and n * p > _LARGE / 3


def _pass_cost(problem: Composite) -> float:
    return problem.X.size * (_SPARSE_ENTRY if sp.issparse(problem.X) else 1) + _STEP_OVERHEAD


def _passes_for_a_factor(problem: Composite) -> float:
    """Estimate what it costs to form and factor the Gram matrix of the rows or of the columns."""
    n, p = problem.X.shape
    size, length = min(n, p), max(n, p)
    if size >= MOST_FEATURES or (n < p and not has_plain_ridge(problem)):
        return math.inf
    forming = length * size**2 / 2 / _PRODUCT_SPEED
    if sp.issparse(problem.X):
        forming = min(forming, _SPARSE_ENTRY * problem.X.size**2 / length)
    return (forming + size**3 / 3 / _PRODUCT_SPEED) / _pass_cost(problem)
