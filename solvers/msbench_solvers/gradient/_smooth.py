"""Treat a `Composite` with an L2 penalty as one smooth function, for the gradient methods."""

import numpy as np

from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_problems.penalties import L2
from msbench_solvers.kernels.centring import centred
from msbench_solvers.kernels.fused import fusing_pays, look_ahead
from msbench_solvers.kernels.gauging import ridge_terms


class Smooth:
    """The objective at a current point w. It keeps z = Xw, the value and the gradient there."""

    def __init__(self, problem: Composite) -> None:
        weights = problem.penalty_as(L2).weights
        problem.require_gradient()
        self.problem, self._restore = centred(problem)
        #: The penalty's second derivative, shaped to multiply w.
        self.ridge = (problem.lam * weights).reshape(-1, *[1] * (problem.y.ndim - 1))
        w = self.problem.start()
        z = self.problem.predict(w) if w.any() else np.zeros(problem.y.shape)
        self.move_to(w, z, self.value_at(w, z))

    def answer(self) -> Array:
        return self._restore(self.w)

    def gauge(self) -> tuple[float, float]:
        """Give the objective and the duality gap."""
        ridge = np.broadcast_to(self.ridge, self.w.shape).flatten()
        return self.value, ridge_terms(ridge, self.w.ravel(), self.gradient.ravel())[1]

    def lipschitz(self) -> float:
        return self.problem.lipschitz() + self.ridge.max()

    def value_at(self, w: Array, z: Array) -> float:
        losses = self.problem.loss.value(z, self.problem.y)
        return float(np.sum(losses) + np.vdot(w, self.ridge * w) / 2)

    def move_to(self, w: Array, z: Array, value: float) -> None:
        self.w, self.z, self.value = w, z, value
        self._gradient: Array | None = None

    @property
    def gradient(self) -> Array:
        """The gradient at w. It is computed on first use, so the last step does not pay for it."""
        if self._gradient is None:
            derivative = self.problem.loss.derivative(self.z, self.problem.y)
            self._gradient = self.problem.X.T @ derivative + self.ridge * self.w
        return self._gradient

    def step(self, direction: Array) -> None:
        w, z = self.w + direction, self.z + self.problem.X @ direction
        self.move_to(w, z, self.value_at(w, z))

    def search(self, direction: Array, change: Array, length: float, fraction: float) -> float:
        """Halve `length` until the value drops by `fraction` of what the slope promises, and move.

        `change` is X times the direction. Returns the length, which is 0 if none will do.
        """
        slope, noise = np.vdot(self.gradient, direction), 4e-16 * abs(self.value)
        for _ in range(200 if slope < 0 else 0):
            w, z = self.w + length * direction, self.z + length * change
            if (value := self.value_at(w, z)) <= self.value + fraction * length * slope + noise:
                self.move_to(w, z, value)
                return length
            length /= 2
        return 0.0

    def search_from_one(self, direction: Array, fraction: float) -> float:
        """Do a `search` from a length of 1, where that length is likely to be accepted.

        On large dense data, one pass computes both X times the direction and the next gradient.
        """
        X, y = self.problem.X, self.problem.y
        if y.ndim > 1 or not fusing_pays(X):
            return self.search(direction, X @ direction, 1.0, fraction)
        change, gradient = look_ahead(X, self.problem.loss, y, self.z, direction)
        if (length := self.search(direction, change, 1.0, fraction)) == 1:
            self._gradient = gradient + self.ridge * self.w
        return length
