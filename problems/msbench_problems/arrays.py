"""Operations on a design matrix that read the same for dense and sparse storage."""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
#: A float64 array, or a SciPy CSR or CSC array with sorted indices and no repeated entry.
Matrix: TypeAlias = Any

EPSILON = float(np.finfo(np.float64).eps)
_BLOCK, _TILE = 2**19, 128


def arranged(X: Matrix, layout: str | None) -> Matrix:
    """`X` with contiguous "rows" (C order or CSR; the default) or "columns" (Fortran or CSC)."""
    if layout not in (None, "rows", "columns"):
        raise ValueError(f"layout must be 'rows' or 'columns', not {layout!r}")
    if sp.issparse(X):
        return X.tocsc() if layout == "columns" else X.tocsr()
    order: Literal["F", "C"] = "F" if layout == "columns" else "C"
    if X.flags.f_contiguous if order == "F" else X.flags.c_contiguous:
        return X
    _copy_in_tiles(X, out := np.empty(X.shape, X.dtype, order))
    return out


def blocks(length: int, width: int = 1) -> list[slice]:
    """Cut an axis into stretches, so that work on each needs only a small temporary array."""
    step = max(1, _BLOCK // width)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def reverse_rows(X: Matrix) -> None:
    """Put the rows of a matrix, or the entries of a vector, in reverse order, in place."""
    if not sp.issparse(X):
        for block in blocks(len(X) // 2, X[0].size if len(X) else 1):
            X[block], X[::-1][block] = X[::-1][block].copy(), X[block].copy()
        return
    if X.format == "csr":
        for array in (X.data, X.indices, X.indptr):
            reverse_rows(array)
        np.subtract(len(X.data), X.indptr, out=X.indptr)
    else:
        np.subtract(X.shape[0] - 1, X.indices, out=X.indices)
    X.has_sorted_indices = False
    X.sort_indices()


def scale(X: Matrix, factors: Array, axis: int) -> None:
    """Multiply each row (axis 0) or column (axis 1) by its factor, in place."""
    if not sp.issparse(X):
        X *= factors[:, None] if axis == 0 else factors[None, :]
        return
    for block in blocks(len(X.data)):
        X.data[block] *= factors[lines_of(X, block, axis)]


def lines_of(X: Matrix, block: slice, axis: int) -> Array:
    """The row (axis 0) or the column (axis 1) of some of a sparse matrix's stored entries."""
    if (X.format == "csr") == (axis == 1):
        return X.indices[block]
    ends = np.clip(X.indptr, block.start, block.stop)
    return np.repeat(np.arange(len(ends) - 1), np.diff(ends))


def dense(X: Matrix) -> Array:
    return X.toarray() if sp.issparse(X) else X


def sparse(X: Matrix) -> Matrix:
    return X if sp.issparse(X) else sp.csr_array(X)


def with_ones(X: Matrix, layout: str = "rows") -> Matrix:
    """`X` and a last column of ones, in a layout."""
    n, p = X.shape
    if sp.issparse(X) and layout == "columns":
        X = X.tocsc()
        starts = np.append(X.indptr, X.indptr[-1:] + n)
        indices = np.append(X.indices, np.arange(n, dtype=X.indices.dtype))
        return sp.csc_array((np.append(X.data, np.ones(n)), indices, starts), (n, p + 1))
    if sp.issparse(X):
        return arranged(sp.hstack([X, type(X)(np.ones((n, 1)))], format=X.format), layout)
    out = np.empty((n, p + 1), order="F" if layout == "columns" else "C")
    _copy_in_tiles(X, out[:, :p])
    out[:, p] = 1.0
    return out


def _copy_in_tiles(X: Array, out: Array) -> None:
    """NumPy walks along `out`, and so would read each cache line of another layout many times."""
    if out.strides[0] > out.strides[1]:
        X, out = X.T, out.T
    rows = len(X) if X.strides[0] < X.strides[1] else _TILE
    for start in range(0, len(X), rows):
        out[start : start + rows] = X[start : start + rows]


def scaled(X: Matrix, factors: Array, axis: int) -> Matrix:
    """`X` with each row (axis 0) or column (axis 1) multiplied by its factor."""
    if not sp.issparse(X):
        return X * (factors[:, None] if axis == 0 else factors[None, :])
    X = X.copy()
    scale(X, factors, axis)
    return X


def squared_norms(X: Matrix, axis: int) -> Array:
    """The squared norms of the rows (axis 0) or of the columns (axis 1)."""
    if sp.issparse(X):
        norms = np.zeros(X.shape[axis])
        for block in blocks(len(X.data)):
            norms += np.bincount(lines_of(X, block, axis), X.data[block] ** 2, len(norms))
        return norms
    return np.einsum("ij,ij->i" if axis == 0 else "ij,ij->j", X, X)


def is_full(X: Matrix) -> Array:
    """Whether each column of a sparse matrix stores all of its entries."""
    n, p = X.shape
    return (np.diff(X.indptr) if X.format == "csc" else np.bincount(X.indices, minlength=p)) == n


def times(X: Matrix, w: Array) -> Array:
    """`X @ w`. If w is mostly zeros and X is stored by columns, only those in use are read."""
    by_columns = X.format == "csc" if sp.issparse(X) else X.flags.f_contiguous
    if by_columns and X.size > 100_000:
        used = np.flatnonzero(w if w.ndim == 1 else w.any(axis=1))
        if 8 * len(used) < len(w):
            return X[:, used] @ w[used]
    return X @ w


def product_rounding(X: Matrix, u: Array) -> Array:
    """An estimate from above of the rounding error in each entry of X'u."""
    return 8 * EPSILON * (abs(X).T @ np.abs(u))


def squared_spectral_norm(X: Matrix) -> float:
    """The largest eigenvalue of X'X, overstated by at most 0.02%."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    tall = X if X.shape[0] >= X.shape[1] else X.T
    size = tall.shape[1]
    if size <= 100:
        return float(np.linalg.eigvalsh(dense(tall.T @ tall))[-1])
    start = np.random.default_rng(0).standard_normal(size)
    if not (tall @ start).any():
        return 0.0
    gram = LinearOperator((size, size), lambda v: tall.T @ (tall @ v), dtype=np.float64)
    return float(eigsh(gram, 1, v0=start, tol=1e-4, return_eigenvectors=False)[0]) * (1 + 2e-4)


def least_squares(X: Matrix, y: Array) -> Array:
    """A minimiser of ‖Xw − y‖, whatever the rank and the scales of the columns."""
    from scipy.sparse.linalg import lsmr

    norms = np.sqrt(squared_norms(X, axis=1))
    factors = 1 / np.where(norms > 0, norms, 1.0)
    X, columns = scaled(X, factors, axis=1), y.reshape(len(y), -1)
    if sp.issparse(X) and X.shape[0] * X.shape[1] > 10_000_000:
        limits = {"atol": 1e-15, "btol": 1e-15, "conlim": 1e15, "maxiter": 10 * min(X.shape)}
        w = np.column_stack([lsmr(X, column, **limits)[0] for column in columns.T])
    else:
        w = np.linalg.lstsq(dense(X), columns)[0]
    return (w * factors[:, None]).reshape(-1, *y.shape[1:])


def map_spectrum(M: Array, function: Callable[[Array], Array]) -> Array:
    """M with `function` applied to its singular values, which come in falling order."""
    if not np.isfinite(M).all():  # A solver has diverged, and LAPACK would raise.
        return np.full(M.shape, np.nan)
    U, s, Vt = np.linalg.svd(M, full_matrices=False)
    return (U * function(s)) @ Vt


def water_level(v: Array, volume: float) -> float:
    """The t with Σ max(v − t, 0) = volume."""
    return float(np.max((np.cumsum(np.sort(v)[::-1]) - volume) / np.arange(1, len(v) + 1)))
