"""Losses of a row of scores z, one for each class, and a one-hot row y."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import scipy

from msbench_problems.arrays import Array
from msbench_problems.losses import Loss


class Multiclass(Loss):
    """A loss whose derivative is some a ≥ 0 off the label, and −Σ a on it. The dual point is a."""

    def usage(self, a: Array) -> Array:
        """Return the quantities that must be at most 1 for a to be in the conjugate's domain."""
        raise NotImplementedError

    def dual_signs(self, y: Any) -> Any:
        return 1.0


class Softmax(Multiclass):
    """log Σ exp(z) − z[label]."""

    def value(self, z: Any, y: Any) -> Any:
        # The top score's term is left to log1p, so that a loss near 0 keeps its digits.
        rows, top = np.arange(len(z)), z.argmax(axis=1)
        lowered = z - z[rows, top][:, None]
        terms = np.exp(lowered)
        terms[rows, top] = 0.0
        return np.log1p(_row_sums(terms)) - _row_sums(lowered * y)

    def derivative(self, z: Any, y: Any) -> Any:
        return _probabilities(z) - y

    def best_constant(self, y: Any) -> Any:
        return np.log(y.mean(axis=0))

    def curvature(self, z: Any, y: Any) -> Any:
        """The Hessian's diagonal."""
        P = _probabilities(z)
        return P * (1 - P)

    def hessian(self, z: Any, y: Any) -> Callable[[Any], Any]:
        P = _probabilities(z)
        return lambda change: P * (change - _row_sums(P * change)[:, None])

    def derivative_at(self, z: Any, y: Any, i: int) -> None:
        top, total = -math.inf, 0.0
        for c in range(len(z)):
            top = max(top, z[c])
        for c in range(len(z)):
            z[c] = math.exp(z[c] - top)
            total += z[c]
        for c in range(len(z)):
            z[c] = z[c] / total - y[i, c]

    def smoothness(self) -> float:
        return 0.5

    def conjugate(self, u: Any, y: Any) -> Any:
        at_label, off_label = np.maximum(u, -1.0) * y, u - u * y
        label_terms = scipy.special.xlog1py(1 + at_label, at_label)
        return scipy.special.xlogy(off_label, off_label) + label_terms

    def usage(self, a: Array) -> Array:
        return _row_sums(a)[:, None]


class SumHinge(Multiclass):
    """Σ over wrong classes c of max(0, 1 − z[label] + z[c])."""

    differentiable: ClassVar[bool] = False

    def value(self, z: Any, y: Any) -> Any:
        return np.maximum(0.0, _violations(z, y))

    def derivative(self, z: Any, y: Any) -> Any:
        a = 1.0 * (_violations(z, y) > 0)
        return a - y * _row_sums(a)[:, None]

    def derivative_at(self, z: Any, y: Any, i: int) -> None:
        label_score, count = 0.0, 0.0
        for c in range(len(z)):
            label_score += z[c] * y[i, c]
        for c in range(len(z)):
            z[c] = (1 - y[i, c]) * (1 - label_score + z[c] > 0)
            count += z[c]
        for c in range(len(z)):
            z[c] -= y[i, c] * count

    def conjugate(self, u: Any, y: Any) -> Any:
        return u * y

    def usage(self, a: Array) -> Array:
        return a


def _row_sums(A: Array) -> Array:
    return A @ np.ones(A.shape[1])  # Several times faster than sum(axis=1) on short rows.


def _probabilities(z: Array) -> Array:
    terms = np.exp(z - z.max(axis=1, keepdims=True))
    return terms / _row_sums(terms)[:, None]


def _violations(z: Array, y: Array) -> Array:
    return (1 + z - _row_sums(z * y)[:, None]) * (1 - y)
