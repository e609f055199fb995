"""Newton's method with the exact Hessian, for a smooth loss of one target and an L2 penalty.

Wide data is first reduced to as many features as it has rows.
"""

from collections.abc import Iterator

import numpy as np
import scipy

from msbench import Unsupported, solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_solvers.direct._row_space import MOST_FEATURES, in_row_space
from msbench_solvers.gradient._smooth import Smooth
from msbench_solvers.kernels.gram import lower_gram


@solver(layout="rows")
def cholesky_newton(problem: Composite) -> Iterator[Array]:
    """Newton's method with a line search, which factors the Hessian at each step."""
    problem.require_gradient()
    problem.require_one_target()
    problem, expand = in_row_space(problem)
    if problem.X.shape[1] > MOST_FEATURES:
        raise Unsupported(f"would factor a matrix of over {MOST_FEATURES:,} features")
    f = Smooth(problem)
    while True:
        hessian = lower_gram(f.problem.X, f.problem.loss.curvature(f.z, f.problem.y))
        diagonal = hessian.diagonal() + f.ridge
        # Columns may be dependent, or zero.
        np.fill_diagonal(hessian, np.where(diagonal > 0, diagonal * (1 + 1e-12), 1.0))
        factor = scipy.linalg.cho_factor(hessian, lower=True, overwrite_a=True, check_finite=False)
        direction = -scipy.linalg.cho_solve(factor, f.gradient, check_finite=False)
        moved = f.search(direction, f.problem.X @ direction, length=1.0, fraction=1e-4)
        yield expand(f.answer())
        if not moved:
            return
