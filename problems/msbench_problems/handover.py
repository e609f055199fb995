"""The layouts in which solvers take a design matrix. Making one is only copying."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from msbench_problems import arrays
from msbench_problems.arrays import Array, Matrix

_PAIR = np.dtype([("index", np.int32), ("value", np.float64)], align=True)
_STORAGES, _FORMS = ("compact", "dense"), ("features", "pairs")
#: Compact storage is sparse up to the first share of nonzeros, and dense from the second.
_SPARSE_SHARE, _DENSE_SHARE = 0.12, 0.4
#: The share of a dense matrix is judged from about this many rows and columns.
_SAMPLED = 100


class Pairs(NamedTuple):
    """LIBLINEAR's form: each row is (column from 1, value) pairs, and one more with index −1."""

    pairs: Array
    starts: Array


def in_layout(X: Matrix, has_ones: bool, layout: str | None) -> tuple[Matrix, Any]:
    """Give X in a layout's order and storage, and also in its form, if it names one."""
    order, *words = (layout or "rows").split()
    if unknown := [word for word in words if word not in (*_STORAGES, *_FORMS)]:
        known = ", ".join(map(repr, (*_STORAGES, *_FORMS)))
        raise ValueError(f"a layout's later words can be {known}, not {unknown[0]!r}")
    if "dense" in words or "compact" in words:
        is_sparse = "compact" in words and is_sparse_if_compact(X)
        X = arrays.sparse(X) if is_sparse else arrays.dense(X)
    X = arrays.arranged(X, order)
    if "pairs" in words:
        return X, _pairs(sp.csr_array(X))
    return X, _features(X, has_ones, order) if "features" in words else None


def is_sparse_if_compact(X: Matrix) -> bool:
    """Whether the word `compact` in a layout gives a sparse matrix."""
    n, p = X.shape
    if sp.issparse(X):
        return X.nnz < _DENSE_SHARE * n * p
    sample = X[:: 1 + n // _SAMPLED, :: 1 + p // _SAMPLED]
    return np.count_nonzero(sample) <= _SPARSE_SHARE * sample.size and n * p < 2**31


def _features(X: Matrix, has_ones: bool, order: str) -> Any:
    X = arrays.arranged(X[:, :-1], order) if has_ones else X
    # Older libraries test for these classes.
    return getattr(sp, f"{X.format}_matrix")(X) if sp.issparse(X) else X


def _pairs(X: Matrix) -> Pairs:
    starts = X.indptr + np.arange(len(X.indptr), dtype=np.int64)
    pairs = np.zeros(starts[-1], _PAIR)
    is_entry = np.ones(len(pairs), bool)
    is_entry[starts[1:] - 1] = False
    pairs["index"] = -1
    pairs["index"][is_entry], pairs["value"][is_entry] = X.indices + 1, X.data
    return Pairs(pairs, starts[:-1])
