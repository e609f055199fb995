"""An approximate inverse of the Hessian. In a multi-class problem, all classes share one.

With few features it is the Cholesky factor of the Hessian of a sample of the rows (Byrd, Chin,
Neveitt and Nocedal, 2011), and otherwise a diagonal.
"""

from collections.abc import Callable

import scipy.sparse as sp

from msbench_problems.arrays import Array
from msbench_solvers.gradient._smooth import Smooth
from msbench_solvers.kernels.gram import gram_diagonal, gram_inverse

#: A sample of this many rows for each feature leaves a condition number of about 2.
_ROWS_PER_FEATURE = 40
#: The factor may cost as much as this many passes over X, which run at a tenth of its speed.
_AFFORDABLE_PASSES = 30


def preconditioner(f: Smooth) -> Callable[[Array], Array]:
    """Return a function that applies the approximate inverse Hessian at f's current point."""
    X, ridge, (n, p) = f.problem.X, f.ridge.ravel(), f.problem.X.shape
    curvature = f.problem.loss.curvature(f.z, f.problem.y)
    curvature = curvature if curvature.ndim == 1 else curvature.mean(axis=1)
    stride = 1 if sp.issparse(X) else max(1, n // (_ROWS_PER_FEATURE * p))
    entries = X.size / n
    cost = p**3 / 3 + n / stride * entries**2 * (10 if sp.issparse(X) else 1)
    if cost > 10 * _AFFORDABLE_PASSES * X.size + 1e6:
        diagonal = ridge + gram_diagonal(X, curvature)
        # Mixed with a constant, which does better than either alone on text.
        diagonal = 0.1 * diagonal + 0.9 * ridge + 1e-12 * diagonal.max() + 1e-200
        return lambda v: (v.T / diagonal).T

    sample = X[::stride] if stride > 1 else X
    return gram_inverse(sample, stride * curvature[::stride], ridge, slack=1e-10)
