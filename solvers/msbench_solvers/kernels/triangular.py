"""A Cholesky factor U, with A = U'U, that follows A as rows and columns come and go.

U fills the first `size` rows and columns of a larger array. It is upper triangular, so that every
loop here runs along a row. The loops run over slices, which numba can vectorise.
"""

import math

from msbench.jit import kernel
from msbench_problems.arrays import Array

#: A new diagonal entry of A is raised by this fraction, so that dependent columns can be factored.
_RIDGE = 1e-13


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
def append(U: Array, column: Array, diagonal: float) -> None:
    """Give A a last row and column. `column` has their other entries, and is used up."""
    _solve_transposed(U, column)
    size, explained = len(column), 0.0
    for i in range(size):
        U[i, size] = column[i]
        explained += column[i] ** 2
    U[size, size] = math.sqrt(max(diagonal - explained, 0.0) + _RIDGE * diagonal)


@kernel
def remove(U: Array, size: int, place: int) -> None:
    """Take a row and a column out of A. Givens rotations make U triangular again."""
    for i in range(size):
        row = U[i, max(place, i - 1) : size]
        for k in range(len(row) - 1):
            row[k] = row[k + 1]
    for i in range(place, size - 1):
        upper, lower = U[i, i : size - 1], U[i + 1, i : size - 1]
        length = math.hypot(upper[0], lower[0])
        cosine, sine = upper[0] / length, lower[0] / length
        for k in range(len(upper)):
            first, second = upper[k], lower[k]
            upper[k], lower[k] = cosine * first + sine * second, cosine * second - sine * first


@kernel
def _solve_transposed(U: Array, x: Array) -> None:
    for i in range(len(x)):
        x[i] /= U[i, i]
        if x[i] != 0:
            add_multiple(-x[i], U[i, i + 1 : len(x)], x[i + 1 :])
