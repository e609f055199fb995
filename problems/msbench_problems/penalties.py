"""Convex penalties, and what all penalties share."""

import math
from typing import Any, ClassVar

import numpy as np

from msbench.jit import Struct, kernel
from msbench_problems.arrays import Array


class Penalty(Struct):
    """A function of w, which has a row for each feature."""

    #: One for each feature. Zero leaves that feature unpenalised.
    weights: Array
    convex: ClassVar[bool] = True

    def value(self, w: Array) -> float:
        raise NotImplementedError

    def prox(self, w: Array, step: float) -> Array:
        """A minimiser over x of ‖x − w‖²/2 + step · value(x)."""
        raise NotImplementedError

    def gauge(self, v: Array) -> float:
        """The least c for which the conjugate is finite at v/c: for a norm, the dual norm.

        Here and in `conjugate`, the rows of v that belong to unpenalised features are ignored.
        """
        raise NotImplementedError

    def conjugate(self, v: Array) -> float:
        """sup over w of v·w − value(w), for v of gauge at most 1. That of a norm is 0."""
        return 0.0


class Separable(Penalty):
    """Σ weights[j] · g(|w[j]|). `g` and `slope` serve arrays and scalars, `shrink` scalars."""

    def g(self, u: Any) -> Any:
        raise NotImplementedError

    def slope(self, u: Any) -> Any:
        """The derivative of g."""
        raise NotImplementedError

    def shrink(self, u: float, step: float) -> float:
        """A minimiser over x ≥ 0 of (x − u)²/2 + step · g(x), for u ≥ 0 and step > 0."""
        raise NotImplementedError

    def prox_one(self, j: int, value: float, step: float) -> float:
        """The proximal map for one coefficient of feature j."""
        step *= self.weights[j]
        return math.copysign(self.shrink(abs(value), step), value) if step > 0 else value

    def value(self, w: Array) -> float:
        return float(np.sum(self.weights @ self.g(np.abs(w))))

    def prox(self, w: Array, step: float) -> Array:
        result = np.array(w, dtype=np.float64, order="C")
        _prox_in_place(self, result.reshape(len(self.weights), -1), float(step))
        return result

    def _per_weight(self, v: Array) -> Array:
        penalised = self.weights > 0
        return (v[penalised].T / self.weights[penalised]).T


@kernel
def _prox_in_place(penalty: Separable, w: Array, step: float) -> None:
    for k in range(w.shape[1]):
        for j in range(w.shape[0]):
            w[j, k] = penalty.prox_one(j, w[j, k], step)


class L1(Separable):
    """Σ weights[j] · |w[j]|."""

    def g(self, u: Any) -> Any:
        return u

    def slope(self, u: Any) -> Any:
        return 1.0 + 0.0 * u

    def shrink(self, u: float, step: float) -> float:
        return max(u - step, 0.0)

    def gauge(self, v: Array) -> float:
        return float(np.abs(self._per_weight(v)).max(initial=0.0))


class L2(Separable):
    """Σ weights[j] · w[j]² / 2."""

    def g(self, u: Any) -> Any:
        return 0.5 * u * u

    def slope(self, u: Any) -> Any:
        return u

    def shrink(self, u: float, step: float) -> float:
        return u / (1 + step)

    def gauge(self, v: Array) -> float:
        return 0.0

    def conjugate(self, v: Array) -> float:
        return 0.5 * float(np.vdot(v[self.weights > 0], self._per_weight(v)))
