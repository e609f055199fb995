"""Convex penalties, and what all penalties share."""

import math
from collections.abc import Callable
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from msbench import Unsupported, plugin
from msbench.jit import Struct, kernel
from msbench_problems import arrays
from msbench_problems.arrays import Array

#: Registers a `Penalty` class, under its name in snake case, as a choice for `problem.penalty`.
penalty = plugin("penalty", supplied=["weights", "t", "groups"])

L1Ratio = Annotated[float, Field(ge=0, le=1)]


class Penalty(Struct):
    """A function of w, which has a row for each feature."""

    #: One for each feature. Zero leaves that feature unpenalised.
    weights: Array
    convex: ClassVar[bool] = True
    #: Whether it is a sum of concave functions of |w[j]|.
    concave: ClassVar[bool] = False

    def value(self, w: Array) -> float:
        raise NotImplementedError

    def prox(self, w: Array, step: float) -> Array:
        """A minimiser over x of ‖x − w‖²/2 + step · value(x)."""
        raise NotImplementedError

    def along_path(self, ratio: float) -> "Penalty":
        """The penalty of the same problem at `ratio` times its lam."""
        return self

    def subgradient(self, w: Array) -> Array:
        raise Unsupported(f"the {type(self).__name__} penalty has no subgradient")

    def violation(self, w: Array, gradient: Array, lam: float) -> float:
        """The largest distance from −gradient to the subdifferential of lam · value, by feature."""
        raise NotImplementedError

    def gauge(self, v: Array) -> float:
        """The least c for which the conjugate is finite at v/c: for a norm, the dual norm.

        Here and in `conjugate`, the rows of v that belong to unpenalised features are ignored.
        """
        raise NotImplementedError

    def conjugate(self, v: Array) -> float:
        """sup over w of v·w − value(w), for v of gauge at most 1. That of a norm is 0."""
        return 0.0

    def largest_lam(self, gradient: Array) -> float:
        """The least lam that holds w at zero against this gradient. It is 0 if no lam does.

        A penalty that is not convex has that of L1.
        """
        return (self if self.convex else L1(self.weights)).gauge(gradient)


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

    def prox_repeated(self, j: int, value: float, shift: float, step: float, count: int) -> float:
        """`count` times over, subtract `shift` and apply `prox_one`. Lazy updates need this."""
        for _ in range(count):
            previous, value = value, self.prox_one(j, value - shift, step)
            if value == previous:
                break
        return value

    def flow(self, j: int, value: float, time: float) -> float:
        """Return where the penalty's gradient flow takes a coefficient in this time.

        Two flows in a row equal one flow for their total time.
        """
        return self.prox_one(j, value, time)

    def subgradient(self, w: Array) -> Array:
        return ((np.sign(w) * self.slope(np.abs(w))).T * self.weights).T

    def value(self, w: Array) -> float:
        return float(np.sum(self.weights @ self.g(np.abs(w))))

    def prox(self, w: Array, step: float) -> Array:
        result = np.array(w, dtype=np.float64, order="C")
        _prox_in_place(self, result.reshape(len(self.weights), -1), float(step))
        return result

    def violation(self, w: Array, gradient: Array, lam: float) -> float:
        strength = (lam * self.weights).reshape(-1, *[1] * (w.ndim - 1))
        with np.errstate(all="ignore"):  # A slope may be infinite at 0.
            penalty_slope = np.where(strength > 0, strength * self.slope(np.abs(w)), 0.0)
            off_zero = np.abs(gradient + np.sign(w) * penalty_slope)
        at_zero = np.abs(gradient) - penalty_slope
        return float(np.max(np.where(w == 0, at_zero, off_zero), initial=0.0))

    def _per_weight(self, v: Array) -> Array:
        penalised = self.weights > 0
        return (v[penalised].T / self.weights[penalised]).T


@kernel
def _prox_in_place(part: Separable, w: Array, step: float) -> None:
    for k in range(w.shape[1]):
        for j in range(w.shape[0]):
            w[j, k] = part.prox_one(j, w[j, k], step)


@penalty
class L1(Separable):
    """Σ weights[j] · |w[j]|."""

    concave: ClassVar[bool] = True

    def g(self, u: Any) -> Any:
        return u

    def slope(self, u: Any) -> Any:
        return 1.0 + 0.0 * u

    def shrink(self, u: float, step: float) -> float:
        return max(u - step, 0.0)

    def prox_repeated(self, j: int, value: float, shift: float, step: float, count: int) -> float:
        # On either side of 0 the moves are all equal, so only those that reach 0 need care.
        while count > 0:
            side = math.copysign(1.0, value)
            speed = side * shift + step * self.weights[j]
            steady = count if speed <= 0 else int(min(abs(value) / speed, count))
            if value != 0 and steady > 0:
                value, count = value - side * speed * steady, count - steady
                continue
            previous, value, count = value, self.prox_one(j, value - shift, step), count - 1
            if value == previous:
                break
        return value

    def gauge(self, v: Array) -> float:
        return float(np.abs(self._per_weight(v)).max(initial=0.0))


@penalty
class L2(Separable):
    """Σ weights[j] · w[j]² / 2."""

    def g(self, u: Any) -> Any:
        return 0.5 * u * u

    def slope(self, u: Any) -> Any:
        return u

    def shrink(self, u: float, step: float) -> float:
        return u / (1 + step)

    def prox_repeated(self, j: int, value: float, shift: float, step: float, count: int) -> float:
        step *= self.weights[j]
        if step == 0:
            return value - count * shift
        lost = -math.expm1(-count * math.log1p(step))
        return value - lost * (value + shift / step)

    def flow(self, j: int, value: float, time: float) -> float:
        time *= self.weights[j]
        return value * (1 - time * (1 - time / 2) if time < 1e-5 else math.exp(-time))

    def gauge(self, v: Array) -> float:
        return 0.0

    def conjugate(self, v: Array) -> float:
        return 0.5 * float(np.vdot(v[self.weights > 0], self._per_weight(v)))


@penalty
class ElasticNet(Separable):
    """Σ weights[j] · (l1_ratio · |w[j]| + (1 − l1_ratio) · w[j]² / 2) (Zou and Hastie, 2005)."""

    l1_ratio: L1Ratio = 0.5

    def g(self, u: Any) -> Any:
        return u * (self.l1_ratio + 0.5 * (1 - self.l1_ratio) * u)

    def slope(self, u: Any) -> Any:
        return self.l1_ratio + (1 - self.l1_ratio) * u

    def shrink(self, u: float, step: float) -> float:
        return max(u - step * self.l1_ratio, 0.0) / (1 + step * (1 - self.l1_ratio))

    def flow(self, j: int, value: float, time: float) -> float:
        time *= self.weights[j]
        rate = 1 - self.l1_ratio
        at_full_speed = -math.expm1(-rate * time) / rate if rate > 0 else time
        return math.copysign(max(abs(value) - at_full_speed * self.slope(abs(value)), 0.0), value)

    def gauge(self, v: Array) -> float:
        return self.largest_lam(v) if self.l1_ratio == 1 else 0.0

    def conjugate(self, v: Array) -> float:
        if self.l1_ratio == 1:
            return 0.0
        excess = np.maximum(np.abs(self._per_weight(v)) - self.l1_ratio, 0.0)
        return float(np.sum(self.weights[self.weights > 0] @ excess**2)) / (2 * (1 - self.l1_ratio))

    def largest_lam(self, gradient: Array) -> float:
        return L1(self.weights).gauge(gradient) / self.l1_ratio if self.l1_ratio else 0.0


def l1_share(part: Penalty) -> float | None:
    """Give the `l1_ratio` of the elastic net that a penalty is, or None if it is none."""
    if isinstance(part, ElasticNet):
        return part.l1_ratio
    return 1.0 if isinstance(part, L1) else 0.0 if isinstance(part, L2) else None


class Zero(L2):
    """No penalty: that of a problem whose lam is 0."""


@penalty
def none(weights: Array) -> Zero:
    """No penalty. `lam` is ignored."""
    return Zero(weights)


@penalty
class GroupL1(Penalty):
    """Σ over groups G of weight · ‖w[G]‖. The features of a group share its weight."""

    #: Each feature's group, numbered from 0 without gaps.
    groups: Array

    def norms(self, w: Array) -> Array:
        """Return, for each feature, the norm of its group."""
        squares = np.square(w).reshape(len(w), -1).sum(axis=1)
        return np.sqrt(np.bincount(self.groups, squares))[self.groups]

    def value(self, w: Array) -> float:
        return float(np.sum(self.weights * self.norms(w) / np.bincount(self.groups)[self.groups]))

    def prox(self, w: Array, step: float) -> Array:
        norms = self.norms(w)
        kept = np.maximum(norms - step * self.weights, 0.0) / np.where(norms > 0, norms, 1.0)
        return (w.T * kept).T

    def subgradient(self, w: Array) -> Array:
        norms = self.norms(w)
        return (w.T * self.weights / np.where(norms > 0, norms, 1.0)).T

    def violation(self, w: Array, gradient: Array, lam: float) -> float:
        slack = lam * self.weights * (self.norms(w) == 0)
        return float(np.max(self.norms(gradient + lam * self.subgradient(w)) - slack, initial=0.0))

    def gauge(self, v: Array) -> float:
        penalised = self.weights > 0
        return float(np.max(self.norms(v)[penalised] / self.weights[penalised], initial=0.0))


class Simplex(Penalty):
    """weights · w, on the set of w ≥ 0 that sum to 1. The weights are positive."""

    def value(self, w: Array) -> float:
        return float(self.weights @ w)

    def prox(self, w: Array, step: float) -> Array:
        w = w - step * self.weights
        w -= w.max()
        return np.maximum(w - arrays.water_level(w, 1.0), 0.0)

    def gauge(self, v: Array) -> float:
        return 0.0

    def conjugate(self, v: Array) -> float:
        return float(np.max(v - self.weights))


@penalty
class Nuclear(Penalty):
    """The sum of the singular values of the penalised rows, whose weights are all 1."""

    def value(self, w: Array) -> float:
        return float(np.linalg.norm(self._penalised(w), "nuc"))

    def prox(self, w: Array, step: float) -> Array:
        return self._mapped(w, lambda s: np.maximum(s - step, 0.0), w.copy())

    def subgradient(self, w: Array) -> Array:
        return self._mapped(w, lambda s: 1.0 * (s > 1e-12 * s[0]), np.zeros(w.shape))

    def gauge(self, v: Array) -> float:
        return float(np.linalg.norm(self._penalised(v), 2))

    def _penalised(self, w: Array) -> Array:
        return w.reshape(len(w), -1)[self.weights > 0]

    def _mapped(self, w: Array, function: Callable[[Array], Array], out: Array) -> Array:
        mapped = arrays.map_spectrum(self._penalised(w), function)
        out[self.weights > 0] = mapped.reshape(-1, *w.shape[1:])
        return out
