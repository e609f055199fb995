"""Truncated Newton with a line search (Dembo and Steihaug, 1983; Hsia, Chiang and Lin, 2018).

Conjugate gradients solve for the step. With few features their preconditioner is the Cholesky
factor of the Hessian of a sample of the rows (Byrd, Chin, Neveitt and Nocedal, 2011).
"""

from collections.abc import Callable, Iterator

import numpy as np
import scipy
import scipy.sparse as sp

from msbench import solver
from msbench_problems import Composite
from msbench_problems.arrays import Array, Matrix
from msbench_solvers.gradient._smooth import Smooth
from msbench_solvers.kernels import products
from msbench_solvers.kernels.lines import rows

#: A sample of this many rows for each feature leaves a condition number of about 2.
_ROWS_PER_FEATURE = 40
#: The factor may cost as much as this many passes over X, which run at a tenth of its speed.
_AFFORDABLE_PASSES = 30


@solver(layout="rows")
def newton(problem: Composite) -> Iterator[Array]:
    """Newton's method for smooth objectives, by preconditioned conjugate gradients."""
    f = Smooth(problem)
    first = np.linalg.norm(f.gradient) or 1.0
    while True:
        accuracy = min(0.1, np.sqrt(np.linalg.norm(f.gradient) / first))
        moved = f.search(*_direction(f, accuracy), length=1.0, fraction=1e-4)
        yield f.answer()
        if not moved:
            return


def _direction(f: Smooth, accuracy: float) -> tuple[Array, Array]:
    """An approximate Newton step, and X times it."""
    X, y, loss = f.problem.X, f.problem.y, f.problem.loss
    hessian = loss.hessian(f.z, y)
    curvature = loss.curvature(f.z, y).reshape(len(y), -1).mean(axis=1)
    precondition = _preconditioner(X, curvature, f.ridge.ravel())

    step, change, residual = np.zeros(f.w.shape), np.zeros(y.shape), -f.gradient
    direction = precondition(residual)
    size = np.vdot(residual, direction)
    goal = accuracy**2 * size
    for iteration in range(2 * f.w.size + 10):
        moved = X @ direction
        bent = X.T @ hessian(moved) + f.ridge * direction
        if not (bend := np.vdot(direction, bent)) > 0:
            return (step, change) if iteration else (direction, moved)
        step += size / bend * direction
        change += size / bend * moved
        residual = residual - size / bend * bent
        scaled = precondition(residual)
        size, previous = np.vdot(residual, scaled), size
        if size <= goal:
            break
        direction = scaled + size / previous * direction
    return step, change


def _preconditioner(X: Matrix, curvature: Array, ridge: Array) -> Callable[[Array], Array]:
    n, p = X.shape
    stride = 1 if sp.issparse(X) else max(1, n // (_ROWS_PER_FEATURE * p))
    entries = X.size / n
    cost = p**3 / 3 + n / stride * entries**2 * (10 if sp.issparse(X) else 1)
    if cost > 10 * _AFFORDABLE_PASSES * X.size + 1e6:
        diagonal = ridge.copy()
        products.add_gram_diagonal(rows(X), curvature, diagonal)
        # Mixed with a constant, which does better than either alone on text.
        diagonal = 0.1 * diagonal + 0.9 * ridge + 1e-12 * diagonal.max() + 1e-200
        return lambda v: (v.T / diagonal).T

    if sp.issparse(X):
        gram = np.zeros((p, p))
        products.add_gram(rows(X), curvature, gram)
    else:
        sample = X[::stride] * np.sqrt(stride * curvature[::stride])[:, None]
        gram = sample.T @ sample
    diagonal = gram.diagonal() + ridge
    np.fill_diagonal(gram, np.where(diagonal > 0, diagonal * (1 + 1e-10), diagonal.max() or 1.0))
    factor = scipy.linalg.cho_factor(gram, lower=True, check_finite=False)
    return lambda v: scipy.linalg.cho_solve(factor, v, check_finite=False)
