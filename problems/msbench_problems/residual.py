"""The residual Xw − y, accurate even where nearly all the digits of Xw and y cancel.

Each product is split into its rounded value and its rounding error (Dekker, 1971), and each sum
into a leading part that adds up exactly and a small rest (Rump, Ogita and Oishi, 2008).
"""

import numpy as np
import scipy.sparse as sp

from msbench_problems.arrays import Array, Matrix

#: Rows are taken in blocks of about this many entries, which bounds the memory in use.
_BLOCK = 1_000_000


def accurate_residual(X: Matrix, w: Array, y: Array) -> Array:
    """Xw − y, as if computed in twice the precision and then rounded."""
    if w.ndim > 1:
        return np.column_stack([accurate_residual(X, w[:, c], y[:, c]) for c in range(w.shape[1])])
    used = np.flatnonzero(w)
    X, w = X[:, used], w[used]
    rows = max(1, _BLOCK * len(y) // max(1, X.size))
    blocks = (slice(first, first + rows) for first in range(0, len(y), rows))
    return np.concatenate([_of_block(sp.coo_array(X[block]), w, y[block]) for block in blocks])


def _of_block(X: Matrix, w: Array, y: Array) -> Array:
    products, errors = _exact_products(X.data, w[X.col])
    terms, rows = np.append(products, -y), np.append(X.row, np.arange(len(y)))
    # Adding a power of two above a row's total rounds all of its terms to one grid.
    _, exponents = np.frexp(np.bincount(rows, np.abs(terms)))
    pivots = np.ldexp(2.0, exponents)[rows]
    leading = (terms + pivots) - pivots
    rest = np.bincount(rows, terms - leading) + np.bincount(X.row, errors, minlength=len(y))
    return np.bincount(rows, leading) + rest


def _exact_products(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded products, and what rounding took from each."""
    (a_high, a_low), (b_high, b_low), products = _halves(a), _halves(b), a * b
    errors = ((a_high * b_high - products) + a_high * b_low + a_low * b_high) + a_low * b_low
    return products, errors


def _halves(a: Array) -> tuple[Array, Array]:
    """Two numbers of at most 26 bits each, whose sum is a."""
    stretched = a * (2.0**27 + 1)
    high = stretched - (stretched - a)
    return high, a - high
