"""The proximal gradient method (Lions and Mercier, 1979), with backtracking (Nesterov, 2013)."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from msbench import solver
from msbench_problems import Composite, arrays
from msbench_problems.arrays import Array
from msbench_solvers.kernels.centring import centred

Rule = Literal["fixed", "doubling", "halving"]


@solver(layout="columns")
def proximal_gradient(problem: Composite, rule: Rule = "halving") -> Iterator[Array]:
    """Steps of 1/L, where L is fixed, doubled until the step is safe, or halved first."""
    problem, restore = centred(problem)
    descent = Descent(problem, rule)
    while True:
        moved = descent.step(problem.lam)
        yield restore(descent.w)
        if not moved:
            return


class Descent:
    """The current point and gradient, and the estimate L of the curvature."""

    def __init__(self, problem: Composite, rule: Rule) -> None:
        problem.require_gradient()
        self._problem, self._rule = problem, rule
        self.w = problem.start()
        self._move_to(self.w, problem.predict(self.w))
        # No Lipschitz constant is below that of a single coordinate.
        curvature = min(problem.loss.smoothness(), 1.0)
        self._floor = curvature * arrays.squared_norms(problem.X, axis=1).max() or 1.0
        self._L = problem.lipschitz() if rule == "fixed" else self._floor
        if not problem.loss.quadratic:  # Its curvature can fall far below the bound.
            self._floor *= 1e-12

    def step(self, lam: float) -> bool:
        """One step with the penalty's weight at `lam`. Returns whether the point moved."""
        problem = self._problem
        if self._rule == "halving":
            self._L = max(self._L / 2, self._floor)
        while True:
            w = problem.penalty.prox(self.w - self.gradient / self._L, lam / self._L)
            z, move = problem.predict(w), w - self.w
            if (
                self._rule == "fixed"
                or not self._height_above_tangent(z) > self._L * np.vdot(move, move) / 2 > 0
            ):
                break
            self._L *= 2
        self._move_to(w, z)
        return bool(move.any())

    def _height_above_tangent(self, z: Array) -> float:
        """How far the loss at z lies above its tangent."""
        loss, y, change = self._problem.loss, self._problem.y, z - self._z
        if np.abs(change).max() < 1e-4 or loss.quadratic:
            # Values would cancel; over so short a step the trapezoid rule is as good.
            return float(np.vdot(loss.derivative(z, y) - self._derivative, change)) / 2
        rise = np.sum(loss.value(z, y) - loss.value(self._z, y))
        return float(rise - np.vdot(self._derivative, change))

    def _move_to(self, w: Array, z: Array) -> None:
        self.w, self._z = w, z
        self._derivative = self._problem.loss.derivative(z, self._problem.y)
        self.gradient = self._problem.X.T @ self._derivative
