"""Weighted Gram matrices, Σ weights[i] · row i ⊗ row i, of dense and sparse data."""

from collections.abc import Callable

import numpy as np
import scipy
import scipy.sparse as sp

from msbench.jit import kernel
from msbench_problems.arrays import Array, Matrix
from msbench_solvers.kernels.lines import Lines, rows


def lower_gram(X: Matrix, weights: Array) -> Array:
    """Return X' diag(weights) X in float64. Only the lower triangle is sure to be filled."""
    if not sp.issparse(X):
        scaled = X * np.sqrt(weights)[:, None]
        return scaled.T @ scaled
    out = np.zeros((X.shape[1], X.shape[1]))
    _add_products(rows(X), weights, out)
    return out


def gram_inverse(X: Matrix, weights: Array, ridge: Array, slack: float) -> Callable[[Array], Array]:
    """Factor X' diag(weights) X + diag(ridge), and return a function that applies its inverse.

    Columns may be dependent or zero, so the diagonal is raised by the fraction `slack`.
    """
    gram = lower_gram(X, weights)
    diagonal = gram.diagonal() + ridge
    np.fill_diagonal(gram, np.where(diagonal > 0, diagonal * (1 + slack), diagonal.max() or 1.0))
    factor = scipy.linalg.cho_factor(gram, lower=True, overwrite_a=True, check_finite=False)
    return lambda v: scipy.linalg.cho_solve(factor, v, check_finite=False)


def gram_diagonal(X: Matrix, weights: Array) -> Array:
    out = np.zeros(X.shape[1])
    _add_squares(rows(X), weights, out)
    return out


@kernel
def _add_products(rows: Lines, weights: Array, out: Array) -> None:
    for i in range(len(weights)):
        for k in range(rows.size(i) if weights[i] != 0 else 0):
            j, scaled = rows.index(i, k), weights[i] * rows.value(i, k)
            for m in range(k + 1):
                out[j, rows.index(i, m)] += scaled * rows.value(i, m)


@kernel
def _add_squares(rows: Lines, weights: Array, out: Array) -> None:
    for i in range(len(weights)):
        for k in range(rows.size(i)):
            out[rows.index(i, k)] += weights[i] * rows.value(i, k) ** 2
