"""A least-squares fit on a support that grows and shrinks, through an updated QR factorisation."""

import math

import numpy as np
import scipy

from msbench_problems import arrays
from msbench_problems.arrays import Array, Matrix
from msbench_problems.views import Recovery


class Factorisation:
    """X[:, support] = QR. Adding or removing a column costs O(n · size)."""

    def __init__(self, X: Matrix, row_scales: Array | float = 1.0) -> None:
        self._X, self._row_scales = X, row_scales
        self.support: list[int] = []
        self._Q, self._R = np.empty((X.shape[0], 0), order="F"), np.empty((0, 0))

    @property
    def Q(self) -> Array:
        return self._Q[:, : len(self.support)]

    @property
    def R(self) -> Array:
        return self._R[: len(self.support), : len(self.support)]

    def add(self, j: int) -> bool:
        """Append column j, unless the others span it."""
        column = self._row_scales * arrays.dense(self._X[:, [j]])[:, 0]
        rest, above, k = column, np.zeros(len(self.support)), len(self.support)
        for _ in range(2):  # Gram-Schmidt twice is orthogonal to rounding.
            part = self.Q.T @ rest
            rest, above = rest - self.Q @ part, above + part
        length = np.linalg.norm(rest)
        if not length > 1e-10 * np.linalg.norm(column):
            return False
        if k == len(self._R):
            self._Q = np.asfortranarray(np.pad(self._Q, ((0, 0), (0, k + 16))))
            self._R = np.pad(self._R, (0, k + 16))
        self._Q[:, k], self._R[:k, k], self._R[k, k] = rest / length, above, length
        self.support.append(j)
        return True

    def remove(self, place: int) -> None:
        k = len(self.support) - 1
        if place < k:
            Q, R = scipy.linalg.qr_delete(self.Q, self.R, place, which="col", check_finite=False)
            self._Q[:, :k], self._R[:k, :k] = Q[:, :k], R[:k]
        del self.support[place]

    def residual(self, y: Array) -> Array:
        return y - self.Q @ (self.Q.T @ y)

    def coefficients(self, y: Array) -> Array:
        """Return the least-squares coefficients of all features, which are 0 off the support."""
        w = np.zeros(self._X.shape[1])
        w[self.support] = scipy.linalg.solve_triangular(self.R, self.Q.T @ y, check_finite=False)
        return w

    def solve_normal(self, v: Array) -> Array:
        """(R'R)⁻¹ v."""
        half = scipy.linalg.solve_triangular(self.R, v, trans="T", check_finite=False)
        return scipy.linalg.solve_triangular(self.R, half, check_finite=False)


def started(problem: Recovery) -> tuple[Factorisation, Array]:
    """Return a fit of the intercept alone, if any, and the column norms with 1 in place of 0."""
    fit, norms = Factorisation(problem.X), np.sqrt(arrays.squared_norms(problem.X, axis=1))
    if problem.intercept:
        fit.add(len(norms) - 1)
    return fit, np.where(norms > 0, norms, 1.0)


def least_gain(problem: Recovery, threshold: float) -> float:
    """Return the drop in the loss that a feature must bring to be added.

    The best of p features of pure noise brings about the drop that `threshold` = 2 asks for.
    """
    variance = problem.noise**2 / problem.loss.smoothness()
    rounding = 1e-24 * float(problem.y @ problem.y)
    return max(threshold * variance * math.log(problem.X.shape[1]) / 2, rounding)
