"""The rows or the columns of a matrix, with one interface for dense and sparse storage.

A kernel that is written over `Lines` is compiled for each storage, at no cost in speed.
"""

from typing import Any, ClassVar, TypeAlias

import numpy as np
import scipy.sparse as sp

from msbench.jit import Struct, matrices, prefetch
from msbench_problems.arrays import Array, Matrix

#: An index of this type spares numba its test for a negative one, which hinders vectorising.
unsigned: Any = np.uint64


class DenseLines(Struct):
    """Line j is `values[j]`."""

    values: Array
    dense: ClassVar[bool] = True

    def size(self, j: int) -> int:
        """How many entries line j stores."""
        return self.values.shape[1]

    def index(self, j: int, k: int) -> int:
        """Where along the line its k-th stored entry stands."""
        return k

    def value(self, j: int, k: int) -> float:
        return self.values[j, k]

    def put(self, j: int, k: int, index: int, value: float) -> None:
        self.values[j, k] = value

    def dot(self, j: int, vector: Array) -> float:
        total = vector.dtype.type(0)
        for k in range(self.values.shape[1]):
            total += self.values[j, k] * vector[k]
        return total

    def add(self, j: int, factor: float, vector: Array) -> None:
        """vector += factor · line j."""
        rounded = vector.dtype.type(factor)
        for k in range(self.values.shape[1]):
            vector[k] += rounded * self.values[j, k]

    def dot_all(self, vector: Array, out: Array) -> None:
        """out[j] = line j · vector, for every j."""
        matrices.multiply(self.values, vector, out)

    def prefetch(self, j: int) -> None:
        """Start to load line j, which a pass in random order will soon need."""
        length = self.values.shape[1]
        for k in range(0, min(length, 128), 8):
            prefetch(self.values, j * length + k)

    def like(self, chosen: Array, dtype: Any) -> "DenseLines":
        """Allocate empty lines with the sizes of the chosen ones. Kernels cannot call this."""
        return DenseLines(np.empty((len(chosen), self.values.shape[1]), dtype))

    def as_columns(self, length: int) -> Matrix:
        """Return the matrix whose columns are these lines. Kernels cannot call this."""
        return self.values.T


class SparseLines(Struct):
    """Compressed storage. Unsigned indices spare numba its test for negative ones."""

    values: Array
    indices: Array
    starts: Array
    dense: ClassVar[bool] = False

    def size(self, j: int) -> int:
        return int(np.int64(self.starts[j + 1]) - np.int64(self.starts[j]))

    def index(self, j: int, k: int) -> int:
        return self.indices[np.uint64(self.starts[j] + k)]

    def value(self, j: int, k: int) -> float:
        return self.values[np.uint64(self.starts[j] + k)]

    def put(self, j: int, k: int, index: int, value: float) -> None:
        position = np.uint64(self.starts[j] + k)
        self.indices[position], self.values[position] = index, value

    def dot(self, j: int, vector: Array) -> float:
        # Unrolled by hand: the compiler would use gather instructions, which are slower.
        values, indices, one = self.values, self.indices, np.uint64(1)
        k, stop = np.uint64(self.starts[j]), np.uint64(self.starts[j + 1])
        even = odd = vector.dtype.type(0)
        while k + one < stop:
            even += values[k] * vector[indices[k]]
            odd += values[k + one] * vector[indices[k + one]]
            k += one + one
        return even + odd + values[k] * vector[indices[k]] if k < stop else even + odd

    def add(self, j: int, factor: float, vector: Array) -> None:
        rounded = vector.dtype.type(factor)
        for k in range(self.starts[j], self.starts[j + 1]):
            vector[self.indices[k]] += rounded * self.values[k]

    def dot_all(self, vector: Array, out: Array) -> None:
        for j in range(len(out)):
            out[j] = self.dot(j, vector)

    def prefetch(self, j: int) -> None:
        start = np.int64(self.starts[j])
        for k in range(start, start + min(self.size(j), 128), 16):
            prefetch(self.indices, k)
            prefetch(self.values, k)
            prefetch(self.values, k + 8)

    def like(self, chosen: Array, dtype: Any) -> "SparseLines":
        starts = np.zeros(len(chosen) + 1, np.uint32)
        np.cumsum(self.starts[chosen + 1] - self.starts[chosen], out=starts[1:])
        return SparseLines(np.empty(starts[-1], dtype), np.empty(starts[-1], np.uint32), starts)

    def as_columns(self, length: int) -> Matrix:
        parts = self.values, self.indices.view(np.int32), self.starts.view(np.int32)
        return sp.csc_array(parts, (length, len(self.starts) - 1))


Lines: TypeAlias = DenseLines | SparseLines


def rows(X: Matrix) -> Lines:
    """The rows of X. Nothing is copied if the solver declares `layout="rows"`."""
    if not sp.issparse(X):
        return DenseLines(np.ascontiguousarray(X))
    X = X.tocsr()
    indices, starts = (
        a.astype(np.int32, copy=False).view(np.uint32) for a in (X.indices, X.indptr)
    )
    return SparseLines(X.data, indices, starts)


def columns(X: Matrix) -> Lines:
    """The columns of X. Nothing is copied if the solver declares `layout="columns"`."""
    return rows(X.T)
