"""Losses of a prediction z and a target y.

Each formula serves NumPy arrays, for the scorer, and scalars, for numba kernels.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np
import scipy

from msbench import plugin
from msbench.jit import Struct, exp, softplus

#: Registers a `Loss` class, under its name in snake case, as a choice for `problem=glm`.
loss = plugin("loss")


class Loss(Struct):
    """A loss that is convex in z. The objective sums it over the samples."""

    #: Whether y is −1 or +1.
    classifies: ClassVar[bool] = False
    differentiable: ClassVar[bool] = True
    #: Whether the curvature is constant.
    quadratic: ClassVar[bool] = False

    def value(self, z: Any, y: Any) -> Any:
        raise NotImplementedError

    def derivative(self, z: Any, y: Any) -> Any:
        """The derivative in z. At a kink, it may be any subgradient."""
        raise NotImplementedError

    def curvature(self, z: Any, y: Any) -> Any:
        """The second derivative in z."""
        raise NotImplementedError

    def smoothness(self) -> float:
        """The largest curvature."""
        return math.inf

    def conjugate(self, u: Any, y: Any) -> Any:
        """sup over z of u·z − value(z, y), for u in the domain."""
        raise NotImplementedError

    def domain(self, y: Any) -> tuple[Any, Any]:
        """The least and the largest u at which the conjugate is finite. They enclose 0."""
        return -math.inf, math.inf

    def best_constant(self, y: Any) -> Any:
        """The one prediction with the least summed loss, or None if no formula gives it."""
        return None

    def dual_signs(self, y: Any) -> Any:
        """The signs that turn u, the derivative at the optimum, into a solver's dual point."""
        return -y if self.classifies else -1.0

    def hessian(self, z: Any, y: Any) -> Callable[[Any], Any]:
        """The map from a change in z to the change in the derivative."""
        return partial(np.multiply, self.curvature(z, y))

    def derivative_at(self, z: Any, y: Any, i: int) -> None:
        """Overwrite sample i's predictions z with the loss's derivative, inside a kernel.

        y has a row for each sample, and a column for each entry of z.
        """
        for c in range(len(z)):
            z[c] = self.derivative(z[c], y[i, c])


class PiecewiseQuadratic(Loss):
    """A loss whose conjugate is y·u + kink·|u| + softness·u²/2, as dual methods need."""

    def kink(self) -> float:
        return 0.0

    def softness(self) -> float:
        return 0.0

    def smoothness(self) -> float:
        return 1 / self.softness() if self.softness() > 0 else math.inf

    def conjugate(self, u: Any, y: Any) -> Any:
        return u * (y + 0.5 * self.softness() * u) + self.kink() * np.abs(u)


@loss
class Squared(PiecewiseQuadratic):
    """(z − y)² / 2."""

    quadratic: ClassVar[bool] = True

    def value(self, z: Any, y: Any) -> Any:
        return 0.5 * (z - y) ** 2

    def derivative(self, z: Any, y: Any) -> Any:
        return z - y

    def curvature(self, z: Any, y: Any) -> Any:
        return 1.0 + 0.0 * z

    def best_constant(self, y: Any) -> Any:
        rough = y.sum(axis=0) / len(y)
        return rough + (y - rough).sum(axis=0) / len(y)

    def softness(self) -> float:
        return 1.0


class Hinge(PiecewiseQuadratic):
    """C · max(0, 1 − y·z)."""

    C: float
    classifies: ClassVar[bool] = True
    differentiable: ClassVar[bool] = False

    def value(self, z: Any, y: Any) -> Any:
        return self.C * np.maximum(0.0, 1 - y * z)

    def derivative(self, z: Any, y: Any) -> Any:
        return -self.C * y * (y * z < 1)

    def best_constant(self, y: Any) -> Any:
        return np.sign(y.sum())

    def domain(self, y: Any) -> tuple[Any, Any]:
        return np.minimum(0.0, -self.C * y), np.maximum(0.0, -self.C * y)


class SquaredHinge(PiecewiseQuadratic):
    """C · max(0, 1 − y·z)²."""

    C: float
    classifies: ClassVar[bool] = True

    def value(self, z: Any, y: Any) -> Any:
        return self.C * np.maximum(0.0, 1 - y * z) ** 2

    def derivative(self, z: Any, y: Any) -> Any:
        return -2 * self.C * y * np.maximum(0.0, 1 - y * z)

    def curvature(self, z: Any, y: Any) -> Any:
        return 2 * self.C * (y * z < 1)

    def softness(self) -> float:
        return 1 / (2 * self.C)

    def domain(self, y: Any) -> tuple[Any, Any]:
        return np.minimum(0.0, -math.inf * y), np.maximum(0.0, -math.inf * y)


class Insensitive(PiecewiseQuadratic):
    """C · max(0, |z − y| − epsilon)."""

    C: float
    epsilon: float
    differentiable: ClassVar[bool] = False

    def value(self, z: Any, y: Any) -> Any:
        return self.C * np.maximum(0.0, np.abs(z - y) - self.epsilon)

    def derivative(self, z: Any, y: Any) -> Any:
        return self.C * np.sign(z - y) * (np.abs(z - y) > self.epsilon)

    def kink(self) -> float:
        return self.epsilon

    def domain(self, y: Any) -> tuple[Any, Any]:
        return -self.C, self.C


class SquaredInsensitive(PiecewiseQuadratic):
    """C · max(0, |z − y| − epsilon)²."""

    C: float
    epsilon: float

    def value(self, z: Any, y: Any) -> Any:
        return self.C * np.maximum(0.0, np.abs(z - y) - self.epsilon) ** 2

    def derivative(self, z: Any, y: Any) -> Any:
        return 2 * self.C * np.sign(z - y) * np.maximum(0.0, np.abs(z - y) - self.epsilon)

    def curvature(self, z: Any, y: Any) -> Any:
        return 2 * self.C * (np.abs(z - y) >= self.epsilon)

    def kink(self) -> float:
        return self.epsilon

    def softness(self) -> float:
        return 1 / (2 * self.C)


class Poisson(Loss):
    """exp(z) − y·z, for counts y."""

    def value(self, z: Any, y: Any) -> Any:
        return np.exp(z) - y * z

    def derivative(self, z: Any, y: Any) -> Any:
        return np.exp(z) - y

    def curvature(self, z: Any, y: Any) -> Any:
        return np.exp(z)

    def conjugate(self, u: Any, y: Any) -> Any:
        return scipy.special.xlogy(u + y, u + y) - (u + y)

    def domain(self, y: Any) -> tuple[Any, Any]:
        return -y, math.inf


@loss
class Logistic(Loss):
    """log(1 + exp(−y·z))."""

    classifies: ClassVar[bool] = True

    def value(self, z: Any, y: Any) -> Any:
        return softplus(-y * z)

    def derivative(self, z: Any, y: Any) -> Any:
        return -y / (1 + exp(np.minimum(y * z, 700.0)))

    def curvature(self, z: Any, y: Any) -> Any:
        small = exp(-np.abs(z))
        return small / (1 + small) ** 2

    def smoothness(self) -> float:
        return 0.25

    def best_constant(self, y: Any) -> Any:
        positives = np.count_nonzero(y > 0)
        return math.log(positives / (len(y) - positives)) if 0 < positives < len(y) else None

    def conjugate(self, u: Any, y: Any) -> Any:
        return scipy.special.xlogy(-y * u, -y * u) + scipy.special.xlog1py(1 + y * u, y * u)

    def domain(self, y: Any) -> tuple[Any, Any]:
        return np.minimum(0.0, -y), np.maximum(0.0, -y)
