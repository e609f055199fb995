"""The views for which a plain `Composite` does not suffice."""

import math
from dataclasses import dataclass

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
