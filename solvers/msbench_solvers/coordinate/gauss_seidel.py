"""The Gauss-Seidel method, which is cyclic coordinate descent on w'Aw/2 − b'w."""

from collections.abc import Iterator

from msbench import solver
from msbench.jit import kernel
from msbench_problems.arrays import Array
from msbench_problems.views import LinearSystem
from msbench_solvers.kernels.lines import Lines, rows


@solver(layout="rows")
def gauss_seidel(problem: LinearSystem) -> Iterator[Array]:
    """Solve each equation in turn for its own unknown. A step is one sweep."""
    A, diagonal, w = rows(problem.A), problem.A.diagonal().copy(), problem.start()
    while True:
        _sweep(A, diagonal, problem.b, w)
        yield w


@kernel
def _sweep(A: Lines, diagonal: Array, b: Array, w: Array) -> None:
    for i in range(len(w)):
        if diagonal[i] > 0:
            w[i] += (b[i] - A.dot(i, w)) / diagonal[i]
