"""Penalties that are concave in |w[j]|, which bias large coefficients less than L1 does."""

import math
from dataclasses import replace
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, PositiveFloat

from msbench_problems.penalties import Separable, penalty

Exponent = Annotated[float, Field(gt=0, lt=1)]


class Concave(Separable):
    """Σ weights[j] · g(|w[j]|), with g(0) = 0 and g concave and rising.

    A subclass needs only `g` and `slope`. Its other fields are config keys.
    """

    #: lam / n: the size below which the lasso would zero a standardised feature's coefficient.
    t: float
    convex: ClassVar[bool] = False
    concave: ClassVar[bool] = True

    def along_path(self, ratio: float) -> "Concave":
        return replace(self, t=ratio * self.t)

    def shrink(self, u: float, step: float) -> float:
        """Return the best of three candidates: 0, and the least and greatest stationary points.

        The map x ↦ u − step · slope(x) rises with x, so it climbs from 0 to the one and falls
        from u to the other. That is exact unless there are three local minima.
        """
        best = 0.0
        for x in (0.0, u):
            if x == 0 and not u > step * self.slope(np.float64(0)):
                continue
            for _ in range(10_000):
                previous, x = x, max(u - step * self.slope(x), 0.0)
                if x == 0 or abs(x - previous) <= 1e-15 * u:
                    break
            best = self.better(best, x, u, step)
        return best

    def better(self, first: float, second: float, u: float, step: float) -> float:
        """Return whichever of two candidates has the lower proximal objective."""
        distance = (second - first) * ((first + second) / 2 - u)
        return second if distance + step * (self.g(second) - self.g(first)) < 0 else first


@penalty
class CappedL1(Concave):
    """Slope 1 up to gamma · lam/n, and then 0 (Zhang, 2010)."""

    gamma: PositiveFloat = 2.0

    def g(self, u: Any) -> Any:
        return np.minimum(u, self.gamma * self.t)

    def slope(self, u: Any) -> Any:
        return 1.0 * (u <= self.gamma * self.t)

    def shrink(self, u: float, step: float) -> float:
        cap = self.gamma * self.t
        return self.better(min(max(u - step, 0.0), cap), max(u, cap), u, step)


@penalty
class MCP(Concave):
    """The minimax concave penalty: its slope falls from 1 to 0 at gamma · lam/n (Zhang, 2010)."""

    gamma: PositiveFloat = 3.0

    def g(self, u: Any) -> Any:
        inside = np.minimum(u, self.gamma * self.t)
        return inside * (1 - inside / (2 * self.gamma * self.t))

    def slope(self, u: Any) -> Any:
        return np.maximum(0.0, 1 - u / (self.gamma * self.t))

    def shrink(self, u: float, step: float) -> float:
        cap = self.gamma * self.t
        if step >= cap:  # The objective is concave below the cap, so only its ends compete.
            return self.better(0.0, max(u, cap), u, step)
        return u if u > cap else max(u - step, 0.0) / (1 - step / cap)


@penalty
class SCAD(Concave):
    """Slope 1 up to lam/n, falling to 0 at gamma times that (Fan and Li, 2001)."""

    gamma: Annotated[float, Field(gt=1)] = 3.7

    def g(self, u: Any) -> Any:
        inside = np.minimum(u, self.gamma * self.t)
        return inside - np.maximum(inside - self.t, 0.0) ** 2 / (2 * (self.gamma - 1) * self.t)

    def slope(self, u: Any) -> Any:
        falling = (self.gamma * self.t - u) / ((self.gamma - 1) * self.t)
        return np.minimum(np.maximum(falling, 0.0), 1.0)

    def shrink(self, u: float, step: float) -> float:
        t, cap = self.t, self.gamma * self.t
        best = self.better(min(max(u - step, 0.0), t), max(u, cap), u, step)
        if step < cap - t:  # Only then is the middle piece convex.
            middle = (u * (cap - t) - step * cap) / (cap - t - step)
            if t < middle < cap:
                return middle
        return best


@penalty
class Log(Concave):
    """a · log(1 + u/a) (Candès, Wakin and Boyd, 2008)."""

    a: PositiveFloat = 0.5

    def g(self, u: Any) -> Any:
        return self.a * np.log1p(u / self.a)

    def slope(self, u: Any) -> Any:
        return self.a / (self.a + u)

    def shrink(self, u: float, step: float) -> float:
        a = self.a
        discriminant = (u + a) ** 2 - 4 * step * a
        if discriminant < 0:
            return 0.0
        root = math.sqrt(discriminant)
        # The larger solution of (x − u)(a + x) + step · a = 0, in the form that does not cancel.
        x = (u - a + root) / 2 if u >= a else 2 * a * (u - step) / (a - u + root)
        return self.better(0.0, max(x, 0.0), u, step)


@penalty
class Lp(Concave):
    """u^p, whose slope at 0 is infinite (Frank and Friedman, 1993)."""

    p: Exponent = 0.5

    def g(self, u: Any) -> Any:
        return u**self.p

    def slope(self, u: Any) -> Any:
        return self.p * u ** (self.p - 1)


@penalty
class SmoothedLp(Concave):
    """The shifted power whose slope is (1 + u/a)^(p − 1) (Zhang, 2010)."""

    p: Exponent = 0.5
    a: PositiveFloat = 0.5

    def g(self, u: Any) -> Any:
        return self.a / self.p * np.expm1(self.p * np.log1p(u / self.a))

    def slope(self, u: Any) -> Any:
        return (1 + u / self.a) ** (self.p - 1)
