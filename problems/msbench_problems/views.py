"""The views for which a plain `Composite` does not suffice."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from msbench_problems import arrays
from msbench_problems.arrays import Array, Matrix
from msbench_problems.composite import Composite


@dataclass(frozen=True, eq=False, kw_only=True)
class Recovery(Composite):
    """Find the features that made y. Greedy methods use the loss alone."""

    #: The deviation of the noise, and each feature's group.
    noise: float
    groups: Array


@dataclass(frozen=True, eq=False)
class LinearSystem:
    """Solve Aw = b, for a positive semidefinite A whose range holds b: minimise w'Aw/2 − b'w."""

    A: Matrix
    b: Array

    def start(self) -> Array:
        return np.zeros(len(self.b))

    def value(self, w: Array) -> float:
        return float(w @ (self.A @ w / 2 - self.b))

    def gradient(self, w: Array) -> Array:
        return self.A @ w - self.b

    def lipschitz(self) -> float:
        return math.sqrt(arrays.squared_spectral_norm(self.A)) or 1.0

    def arranged(self, layout: str | None) -> "LinearSystem":
        return LinearSystem(arrays.arranged(self.A, layout), self.b)


class PenaltyDual(NamedTuple):
    """A dual point of `nuclear` in the space of W: a matrix of spectral norm at most 1."""

    Z: Array


@dataclass(frozen=True, eq=False)
class Decomposition:
    """Minimise ‖L‖_* + lam ‖Y − L‖₁. The answer is L, and a dual point is shaped like Y."""

    Y: Array
    lam: float

    def start(self) -> Array:
        return np.zeros(self.Y.shape)

    def value(self, L: Array) -> float:
        return float(np.linalg.norm(L, "nuc") + self.lam * np.abs(self.Y - L).sum())


@dataclass(frozen=True, eq=False)
class NormRegression:
    """Minimise ‖Xw − y‖_p + lam ‖weights · w‖_q. A dual point is shaped and signed like y − Xw."""

    X: Matrix
    y: Array
    lam: float
    weights: Array
    p: float
    q: float

    def start(self) -> Array:
        return np.zeros(self.X.shape[1])

    def value(self, w: Array) -> float:
        penalty = np.linalg.norm(self.weights * w, self.q)
        return float(np.linalg.norm(self.X @ w - self.y, self.p) + self.lam * penalty)


@dataclass(frozen=True, eq=False)
class ConstrainedSquares:
    """Minimise ½‖Xw − y‖² subject to Aw ≤ b. A dual point holds the constraints' multipliers."""

    X: Matrix
    y: Array
    A: Matrix
    b: Array

    def start(self) -> Array:
        return np.zeros(self.X.shape[1])

    def value(self, w: Array) -> float:
        return float(np.sum((self.X @ w - self.y) ** 2) / 2)
