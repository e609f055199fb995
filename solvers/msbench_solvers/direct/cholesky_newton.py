"""Newton's method with the exact Hessian, for a smooth loss of one target and an L2 penalty.

Wide data is first reduced to as many features as it has rows.
"""

from collections.abc import Iterator

from msbench import Unsupported, solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_solvers.direct._row_space import MOST_FEATURES, in_row_space
from msbench_solvers.gradient._smooth import Smooth
from msbench_solvers.kernels.gram import gram_inverse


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
        curvature = f.problem.loss.curvature(f.z, f.problem.y)
        direction = -gram_inverse(f.problem.X, curvature, f.ridge, slack=1e-12)(f.gradient)
        moved = f.search(direction, f.problem.X @ direction, length=1.0, fraction=1e-4)
        yield expand(f.answer())
        if not moved:
            return
