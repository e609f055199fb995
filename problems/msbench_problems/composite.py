"""The view of a regularised linear model."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from msbench import Unsupported
from msbench_problems import arrays, handover
from msbench_problems.arrays import Array, Matrix
from msbench_problems.losses import Loss, PiecewiseQuadratic
from msbench_problems.penalties import Penalty

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Composite:
    """Minimise Σ loss(Xw, y) + lam · penalty(w).

    With `intercept`, the last column of `X` is ones, and its penalty weight is zero. A solver
    need not treat it apart.
    """

    X: Matrix
    y: Array
    loss: Loss
    penalty: Penalty
    lam: float
    intercept: bool = False
    #: A warm start, which solvers that call other solvers can set. None stands for zero.
    initial: Array | None = None
    #: X in the form that another library takes, for a solver whose layout has a second word.
    features: Any = None

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of w."""
        return self.X.shape[1], *self.y.shape[1:]

    @property
    def absorbs_offset(self) -> bool:
        """Whether adding one number to both y and the intercept leaves the objective alone."""
        is_regression = isinstance(self.loss, PiecewiseQuadratic) and not self.loss.classifies
        return self.intercept and (self.loss.quadratic or is_regression)

    def start(self) -> Array:
        """A new array that holds the starting point."""
        return np.zeros(self.shape) if self.initial is None else self.initial.copy()

    def predict(self, w: Array) -> Array:
        """Xw."""
        return arrays.times(self.X, w)

    def value(self, w: Array, z: Array | None = None) -> float:
        """The whole objective. Pass z = Xw if it is at hand."""
        z = self.predict(w) if z is None else z
        return self.loss_at(z) + self.lam * self.penalty.value(w)

    def loss_at(self, z: Array) -> float:
        """The summed loss of these predictions."""
        return float(np.add.reduce(self.loss.value(z, self.y), axis=None))

    def gradient(self, w: Array) -> Array:
        """The gradient of the loss term, without the penalty."""
        self.require_gradient()
        return self.X.T @ self.loss.derivative(self.predict(w), self.y)

    def prox(self, w: Array, step: float) -> Array:
        """The proximal map of step · lam · penalty."""
        return self.penalty.prox(w, step * self.lam)

    def lipschitz(self) -> float:
        """A positive Lipschitz constant of `gradient`."""
        return self.require_smoothness() * self._squared_norm or 1.0

    def at_ratio(self, ratio: float) -> Self:
        """The same problem at this multiple of its lam."""
        return replace(self, lam=ratio * self.lam, penalty=self.penalty.along_path(ratio))

    def arranged(self, layout: str | None) -> Self:
        X, features = handover.in_layout(self.X, self.intercept, layout)
        return replace(self, X=X, features=features)

    def decoy(self) -> Self:
        """Turn this problem's own X into that of one as hard, but with another answer.

        The samples come in reverse, and the features are multiplied by −0.9, as the answer then is
        by about −1.1. Solvers are warmed up on it.
        """
        factors = np.full(self.X.shape[1], -0.9)
        if self.intercept:
            factors[-1] = 1.0
        arrays.reverse_rows(self.X)
        arrays.scale(self.X, factors, axis=1)
        return replace(self, y=self.y[::-1].copy(), lam=0.9 * self.lam)

    def require_gradient(self) -> None:
        """Decline the problem unless its loss is differentiable."""
        if not self.loss.differentiable:
            raise Unsupported(f"the {type(self.loss).__name__} loss has no gradient")

    def require_one_target(self) -> None:
        """Decline the problem unless w is a vector."""
        if self.y.ndim > 1:
            raise Unsupported("takes one target, not a matrix")

    def require_convexity(self) -> None:
        """Decline the problem unless its penalty is convex."""
        if not self.penalty.convex:
            raise Unsupported(f"the {type(self.penalty).__name__} penalty is not convex")

    def require_smoothness(self) -> float:
        """The loss's largest curvature. Declines the problem if there is none."""
        self.require_gradient()
        if math.isinf(smoothness := self.loss.smoothness()):
            raise Unsupported(f"the {type(self.loss).__name__} loss has no Lipschitz gradient")
        return smoothness

    def loss_as(self, cls: type[T]) -> T:
        """The loss. Declines the problem unless it is of this class."""
        return _checked(self.loss, cls, "loss")

    def penalty_as(self, cls: type[T]) -> T:
        """The penalty. Declines the problem unless it is of this class."""
        return _checked(self.penalty, cls, "penalty")

    @cached_property
    def _squared_norm(self) -> float:
        # Each run has its own copy of the view, so no run profits from another's.
        return arrays.squared_spectral_norm(self.X)


@dataclass(frozen=True, eq=False, kw_only=True)
class CompositePath(Composite):
    """A `Composite` for each of several falling values of lam. An answer has a row for each.

    All that it inherits describes the last of them.
    """

    #: Each point's lam, as a multiple of the last one's.
    ratios: Array

    @property
    def lams(self) -> Array:
        return self.lam * self.ratios

    def point(self, index: int, start: Array | None = None) -> Composite:
        """The problem at one value of lam, with a warm start."""
        own = {field.name: getattr(self, field.name) for field in fields(Composite)}
        return replace(Composite(**own), initial=start).at_ratio(float(self.ratios[index]))


def _checked(part: object, cls: type[T], kind: str) -> T:
    if not isinstance(part, cls):
        raise Unsupported(f"does not take the {type(part).__name__} {kind}")
    return part
