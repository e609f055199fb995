"""A change of variables that makes an intercept independent of the other coordinates.

On uncentred data every column is close to the column of ones, and first-order methods crawl.
With Xw + b = (X − 1·means')w + (b + means·w), the problem is the same and they do not.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np
import scipy.sparse as sp

from msbench_problems import Composite, arrays
from msbench_problems.arrays import Array, Matrix

C = TypeVar("C", bound=Composite)


def centred(problem: C) -> tuple[C, Callable[[Array], Array]]:
    """The equivalent problem, and the map from its points to those of the original.

    A sparse matrix keeps its pattern: only columns without a gap are centred.
    """
    if not problem.intercept:
        return problem, lambda w: w
    X = problem.X
    if sp.issparse(X):
        X, means = _centred_full_columns(X)
    else:
        means = X.mean(axis=0)
        means[-1] = 0.0
        X = X - means
    problem, unshift = shifted(problem)

    def change_intercept(w: Array, sign: float = -1.0) -> Array:
        w = w.copy()
        w[-1] += sign * (means @ w)
        return w

    initial = change_intercept(problem.start(), +1.0)
    return replace(problem, X=X, initial=initial), lambda w: unshift(change_intercept(w))


def _centred_full_columns(X: Matrix) -> tuple[Matrix, Array]:
    """Give a copy, or X itself if no column but the intercept's is full, and the means."""
    n, p = X.shape
    means, is_full = np.zeros(p), arrays.is_full(X)[:-1]
    if is_full.any():
        means[:-1] = is_full * X.sum(axis=0)[:-1] / n
        X = X.copy()
        X.data -= means[X.tocoo().col]
    return X, means


def shifted(problem: C) -> tuple[C, Callable[[Array], Array]]:
    """Move the mean of y into the intercept, so that a large one cancels no digits of the loss."""
    if not problem.absorbs_offset:
        return problem, lambda w: w
    offset = np.zeros(problem.shape)
    offset[-1] = problem.y.mean(axis=0)
    initial = (
        None if problem.initial is None or not problem.initial.any() else problem.initial - offset
    )
    return replace(problem, y=problem.y - offset[-1], initial=initial), lambda w: w + offset
