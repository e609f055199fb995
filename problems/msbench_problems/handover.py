"""The forms in which other libraries take a design matrix. Making one is only copying."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from msbench_problems import arrays
from msbench_problems.arrays import Array, Matrix

_PAIR = np.dtype([("index", np.int32), ("value", np.float64)], align=True)


class Pairs(NamedTuple):
    """LIBLINEAR's form: each row is (column from 1, value) pairs, and one more with index −1."""

    pairs: Array
    starts: Array


def in_form(X: Matrix, has_ones: bool, order: str, form: str) -> Any:
    """Give X in the form that the second word of a layout names."""
    if form == "pairs":
        return _pairs(sp.csr_array(X))
    if form != "features":
        raise ValueError(f"a layout can end in 'features' or 'pairs', not in {form!r}")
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
