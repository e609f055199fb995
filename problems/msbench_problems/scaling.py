"""Standardise columns, and tell variation from rounding."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from msbench_problems import arrays
from msbench_problems.arrays import EPSILON, Array, Matrix

#: Values that differ by at most this share of their size differ by rounding, as 0.1 + 0.2 and 0.3.
_ROUNDING = 16 * EPSILON


@dataclass(frozen=True)
class Scaling:
    """The map of each column x to (x − origin − mean) / deviation, or to x / deviation."""

    #: Whether columns are centred, which would fill in a sparse matrix.
    centres: bool
    #: A value near the column's own. Taking it off first keeps a large mean from costing digits.
    origin: Array
    #: The mean of x − origin.
    mean: Array
    #: The standard deviation, or 1 for a constant column.
    deviation: Array
    constant: Array

    @staticmethod
    def of(X: Matrix) -> "Scaling":
        """The scaling that gives the columns of X variance 1, and mean 0 if X is dense."""
        low, high = arrays.dense(X.min(axis=0)).ravel(), arrays.dense(X.max(axis=0)).ravel()
        constant = high - low <= _ROUNDING * np.maximum(np.abs(low), np.abs(high))
        origin = np.clip(0.0, low, high)
        # In units of each column's range, squares neither overflow nor vanish.
        unit = np.where(constant, 1.0, high - low)
        if sp.issparse(X):
            mean, variance = _sparse_moments(X, origin, unit)
        else:
            mean, variance = _dense_moments(X, origin, unit)
        deviation = np.where(constant, 1.0, unit * np.sqrt(variance))
        return Scaling(not sp.issparse(X), origin, unit * mean, deviation, constant)

    def apply(self, X: Matrix) -> Matrix:
        if self.centres:
            X = arrays.dense(X) - self.origin
            X -= self.mean
            X /= self.deviation
            return X
        return arrays.scaled(X, 1 / self.deviation, axis=1)


def _dense_moments(X: Array, origin: Array, unit: Array) -> tuple[Array, Array]:
    """The mean and variance of (x − origin) / unit."""
    reduced = X - origin
    reduced /= unit
    mean = reduced.mean(axis=0)
    reduced -= mean
    return mean, np.square(reduced, out=reduced).mean(axis=0)


def _sparse_moments(X: Matrix, origin: Array, unit: Array) -> tuple[Array, Array]:
    """The same for a sparse matrix. A column with a zero has its origin at 0."""
    n, p = X.shape

    def column_sums(centre: Array, power: int) -> Array:
        sums = np.zeros(p)
        for block in arrays.blocks(len(X.data)):
            columns = arrays.lines_of(X, block, axis=1)
            reduced = (X.data[block] - origin[columns]) / unit[columns]
            sums += np.bincount(columns, (reduced - centre[columns]) ** power, p)
        return sums

    zeros, mean = n - column_sums(np.zeros(p), 0), column_sums(np.zeros(p), 1) / n
    return mean, (column_sums(mean, 2) + zeros * mean**2) / n
