"""Take the mean off columns that lie far from zero, such as timestamps, for the scorer's sake.

With an intercept the problem is the same. Left as they are, such columns make the intercept cancel
most digits of Xw and of X'u, and the lower bound can then pass the optimum.
"""

import numpy as np
import scipy.sparse as sp

from msbench_problems import arrays
from msbench_problems.arrays import Array, Matrix
from msbench_problems.residual import accurate_residual

#: A column is distant if its range is below this fraction of its size. Subtracting a value in that
#: range is then exact (Sterbenz's lemma).
_NARROW = 1e-3


def distant_centres(X: Matrix) -> Array:
    """The middle of each distant column, and 0 for the others and for the intercept's, the last."""
    if sp.issparse(X):
        is_suspect = arrays.is_full(X)
    else:
        is_suspect = np.abs(X[0] - X[-1]) < 2 * _NARROW * np.abs(X[0])
    is_suspect[-1] = False
    centres = np.zeros(X.shape[1])
    if is_suspect.any():
        suspects = X[:, np.flatnonzero(is_suspect)]
        low, high = (arrays.dense(ends).ravel() for ends in (suspects.min(0), suspects.max(0)))
        centres[is_suspect] = np.where(high - low < _NARROW * np.abs(high), (low + high) / 2, 0.0)
    return centres


def without_centres(X: Matrix, centres: Array) -> Matrix:
    """X less its columns' centres. A distant column has no zeros, so the sparsity stays."""
    if not sp.issparse(X):
        return X - centres
    X = X.copy()
    X.data -= centres[X.tocoo().col]
    return X


def with_centres_in_intercept(w: Array, centres: Array) -> Array:
    """The point that predicts from the centred columns what w does from the original ones."""
    intercept = accurate_residual(centres[None, :], w, -w[-1:])
    return np.concatenate([w[:-1], intercept])
