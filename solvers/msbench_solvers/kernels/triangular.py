"""A Cholesky factor U, with A = U'U, that follows A as rows and columns come and go.

U fills the first `size` rows and columns of a larger array. It is upper triangular, so that every
loop here runs along a row. The loops run over slices, which numba can vectorise.
"""

import math

from msbench.jit import kernel, matrices
from msbench_problems.arrays import Array

#: A new diagonal entry of A is raised by this fraction, so that dependent columns can be factored.
_RIDGE = 1e-13
#: BLAS takes over from this many columns, and is left this many rows at a time.
_FEW, _BLOCK = 6, 32


@kernel
def add_multiple(factor: float, vector: Array, out: Array) -> None:
    for k in range(len(out)):
        out[k] += factor * vector[k]


@kernel
def solve(U: Array, x: Array) -> None:
    """Overwrite x with the inverse of A times it."""
    _solve_transposed(U, x)
    for i in range(len(x) - 1, -1, -1):
        row, known, total = U[i, i + 1 : len(x)], x[i + 1 :], 0.0
        for k in range(len(known)):
            total += row[k] * known[k]
        x[i] = (x[i] - total) / U[i, i]


@kernel
def extend(U: Array, size: int, end: int, scratch: Array) -> None:
    """Give A the rows and columns from `size` to `end`.

    Those columns of U hold A's own entries, down to the diagonal, and are overwritten.
    """
    if end - size < _FEW:
        for last in range(size, end):
            column, explained = scratch[:last], 0.0
            for i in range(last):
                column[i] = U[i, last]
            _solve_transposed(U, column)
            for i in range(last):
                U[i, last] = column[i]
                explained += column[i] ** 2
            U[last, last] = _pivot(U[last, last] - explained, U[last, last])
        return
    for i in range(size, end):
        scratch[i] = U[i, i]
    start, stop = 0, size
    while stop < end:
        matrices.divide_by_transpose(U[start:stop, start:stop], U[start:stop, stop:end])
        matrices.subtract_column_gram(U[start:stop, stop:end], U[stop:end, stop:end])
        start, stop = stop, min(stop + _BLOCK, end)
        for i in range(start, stop):
            U[i, i] = _pivot(U[i, i], scratch[i])
            row, inverse = U[i, i + 1 : stop], 1 / U[i, i]
            for k in range(len(row)):
                row[k] *= inverse
            for k in range(len(row)):
                add_multiple(-row[k], row[k:], U[i + 1 + k, i + 1 + k : stop])


@kernel
def remove(U: Array, size: int, place: int) -> None:
    """Take a row and a column out of A. Givens rotations make U triangular again."""
    for i in range(size):
        row = U[i, max(place, i - 1) : size]
        for k in range(len(row) - 1):
            row[k] = row[k + 1]
    for i in range(place, size - 1):
        upper, lower = U[i, i : size - 1], U[i + 1, i : size - 1]
        length = math.sqrt(upper[0] ** 2 + lower[0] ** 2)
        cosine, sine = upper[0] / length, lower[0] / length
        for k in range(len(upper)):
            first, second = upper[k], lower[k]
            upper[k], lower[k] = cosine * first + sine * second, cosine * second - sine * first


@kernel
def _pivot(unexplained: float, diagonal: float) -> float:
    return math.sqrt(max(unexplained, 0.0) + _RIDGE * diagonal)


@kernel
def _solve_transposed(U: Array, x: Array) -> None:
    for i in range(len(x)):
        x[i] /= U[i, i]
        if x[i] != 0:
            add_multiple(-x[i], U[i, i + 1 : len(x)], x[i + 1 :])
