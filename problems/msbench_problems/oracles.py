"""Metered oracles. Their methods work from plain Python and inside numba functions alike.

An oracle owns its random stream, counts queries, and raises `BudgetSpent` past its budget. Fields
that start with an underscore belong to the problem: a solver that reads them is cheating.
"""

import math
from typing import Any

import numpy as np

from msbench import BudgetSpent, Unsupported
from msbench.jit import Struct
from msbench_problems.arrays import Array

NOISES = ("gaussian", "uniform", "triangular")


class Metered(Struct):
    budget: int
    _spent: Array

    def queries(self) -> int:
        return self._spent[0]

    def remaining(self) -> int:
        return self.budget - self._spent[0]

    def meter(self) -> dict[str, float]:
        return {"queries": self.queries()}

    def _charge(self) -> None:
        if self._spent[0] >= self.budget:
            raise BudgetSpent
        self._spent[0] += 1


def unspent() -> Array:
    """Make a query counter at zero. It is an array so that kernels can change it."""
    return np.zeros(1, np.int64)


class Function(Struct):
    """A convex function on [0, 1]^d whose least value is 0."""

    optimum: Array

    def value(self, x: Array) -> float:
        raise NotImplementedError

    def partial(self, x: Array, j: int) -> float:
        raise NotImplementedError


class GradientOracle(Metered):
    """Minimise a convex function on [0, 1]^dimension. Each call below is one query, and each
    number that it gives has independent noise of deviation `sigma`."""

    dimension: int
    sigma: float
    has_gradients: bool
    _origin: float
    _function: Function
    _noise_kind: int
    _rng: np.random.Generator

    def start(self) -> Array:
        return np.full(self.dimension, self._origin)

    def value(self, x: Array) -> float:
        self._admit(x, False)
        return self._function.value(x) + self._noise()

    def gradient(self, x: Array) -> Array:
        out = np.empty(self.dimension)
        self.gradient_into(x, out)
        return out

    def gradient_into(self, x: Array, out: Array) -> None:
        self._admit(x, True)
        for j in range(self.dimension):
            out[j] = self._function.partial(x, j) + self._noise()

    def partial(self, x: Array, j: int) -> float:
        """One entry of the gradient."""
        self._admit(x, True)
        return self._function.partial(x, j) + self._noise()

    def _admit(self, x: Array, wants_gradient: bool) -> None:
        """Check that a query is allowed, and count it against the budget."""
        if wants_gradient and not self.has_gradients:
            raise Unsupported("this oracle gives values only")
        if len(x) != self.dimension:
            raise ValueError("the query has the wrong dimension")
        for j in range(self.dimension):
            if not -1e-9 <= x[j] <= 1 + 1e-9:
                raise ValueError("the query is outside the box [0, 1]^d")
        self._charge()

    def _noise(self) -> float:
        if self._noise_kind == 0:
            return self.sigma * self._rng.standard_normal()
        if self._noise_kind == 1:
            return self.sigma * math.sqrt(12) * (self._rng.random() - 0.5)
        return self.sigma * math.sqrt(6) * (self._rng.random() - self._rng.random())


class LabelOracle(Metered):
    """Find the point of [0, 1] at which the likelier label turns from 0 to 1."""

    def label(self, x: float) -> int:
        if not -1e-9 <= x <= 1 + 1e-9:
            raise ValueError("the query is outside [0, 1]")
        self._charge()
        return 1 if self._draw(x) else 0

    def _draw(self, x: float) -> Any:
        raise NotImplementedError


class GradientSigns(LabelOracle):
    """The signs of one partial derivative along its coordinate, as labels (Ramdas and Singh, 2013).

    Each label is also a query to `oracle`. `point` is overwritten at `coordinate`.
    """

    oracle: GradientOracle
    point: Array
    coordinate: int

    def _draw(self, x: float) -> Any:
        self.point[self.coordinate] = x
        return self.oracle.partial(self.point, self.coordinate) > 0
