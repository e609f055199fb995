"""Solve the optimality conditions on an answer's support, for a smooth loss and an elastic net.

This is Newton's method with an active set (Osborne, Presnell and Turlach, 2000). The dual point u
is a variable of its own, so that X'u meets its target to rounding however small that target is.
"""

from collections.abc import Iterator

import numpy as np

from msbench_problems import arrays
from msbench_problems.arrays import EPSILON, Array
from msbench_problems.composite import Composite

#: The most rounds, and the most multiplications that all of their factorisations may cost.
_MAX_ROUNDS, _MAX_WORK = 200, 2e9
#: Each pass over the linear system removes the rounding error of the one before.
_PASSES = 4


def newton_points(problem: Composite, w: Array, l1_ratio: float) -> Iterator[tuple[Array, Array]]:
    """Yield pairs of a primal and a dual point, from w towards the optimum.

    Nothing is yielded if the support is too large to factorise.
    """
    strengths = l1_ratio * problem.lam * problem.penalty.weights
    ridge, has_kink = (1 - l1_ratio) * problem.lam * problem.penalty.weights, strengths > 0
    signs, work = np.sign(w) * has_kink, 0.0
    for _ in range(_MAX_ROUNDS):
        support = np.flatnonzero((signs != 0) | ~has_kink)
        rows = len(problem.y) + int(np.count_nonzero(ridge[support]))
        work += rows * len(support) * max(20, min(rows, len(support)))
        if work > _MAX_WORK:
            return
        model = _Model(problem, w, support, ridge)
        penalty_gradient = strengths * signs + ridge * w

        step = model.flat_descent(penalty_gradient)
        length, leaving = _first_zero(w, step, signs)
        if leaving is None:
            step, u = model.newton_step(penalty_gradient)
            length, leaving = _first_zero(w, step, signs)
            safe = _safe_length(problem, w, step, min(length, 1.0))
            if safe < length:
                length, leaving = safe, None
        w = w + length * step
        if leaving is not None:
            w[leaving] = signs[leaving] = 0.0
            continue
        yield w, u
        if length == 0:
            return
        if problem.loss.quadratic or model.is_small(step):
            entering = _worst_violator(problem, u, strengths * (signs == 0))
            if entering is None:
                return
            signs[entering] = -np.sign(problem.X[:, [entering]].T @ u)[0]


class _Model:
    """The objective's quadratic model at w, as a function of the coordinates in the support."""

    def __init__(self, problem: Composite, w: Array, support: Array, ridge: Array) -> None:
        self._z, self._support = problem.predict(w), support
        self._X, self._ridge = arrays.dense(problem.X[:, support]), ridge[support]
        self._derivative = problem.loss.derivative(self._z, problem.y)
        self._curvature = problem.loss.curvature(self._z, problem.y)
        # The Hessian is root'root. Its own condition number would be the square of root's.
        root = np.sqrt(self._curvature)[:, None] * self._X
        if self._ridge.any():
            root = np.vstack([root, np.diag(np.sqrt(self._ridge))])
        lengths = np.linalg.norm(root, axis=0)
        self._lengths = np.where(lengths > 0, lengths, 1.0)
        _, values, vectors = np.linalg.svd(root / self._lengths, full_matrices=False)
        curved = values > 10 * EPSILON * values.max(initial=0.0)
        self._values, self._vectors = values[curved], vectors[curved]

    def flat_descent(self, penalty_gradient: Array) -> Array:
        """Return a direction that leaves the loss alone and lowers the penalty, or else zero."""
        step = np.zeros(len(penalty_gradient))
        if len(self._values) < len(self._support):
            flat = scaled_gradient = penalty_gradient[self._support] / self._lengths
            for _ in range(2):
                flat = flat - self._vectors.T @ (self._vectors @ flat)
            if np.abs(flat).max() > 1e-10 * np.abs(scaled_gradient).max():
                flat[np.abs(flat) < 1e-12 * np.abs(flat).max()] = 0.0
                step[self._support] = -flat / self._lengths
        return step

    def newton_step(self, penalty_gradient: Array) -> tuple[Array, Array]:
        """The step to the model's minimum, and the loss's derivative there by the model."""
        step, u = np.zeros(len(penalty_gradient)), self._derivative
        for _ in range(_PASSES):
            gradient = (
                self._X.T @ u + penalty_gradient[self._support] + self._ridge * step[self._support]
            )
            parts = self._vectors @ (gradient / self._lengths) / self._values**2
            change = -(self._vectors.T @ parts) / self._lengths
            step[self._support] += change
            u = u + self._curvature * (self._X @ change)
        return step, u

    def is_small(self, step: Array) -> bool:
        """Whether the model was exact over this step, to rounding."""
        change = self._X @ step[self._support]
        return bool(np.abs(change).max() <= 1e-9 * np.abs(self._z).max())


def _first_zero(w: Array, step: Array, signs: Array) -> tuple[float, int | None]:
    """How far w can follow the step before a signed coordinate reaches zero, and which that is."""
    shrinking = np.flatnonzero(signs * step < 0)
    if not len(shrinking):
        return np.inf, None
    lengths = -w[shrinking] / step[shrinking]
    return float(lengths.min()), int(shrinking[lengths.argmin()])


def _safe_length(problem: Composite, w: Array, step: Array, length: float) -> float:
    """`length`, halved until the objective does not rise. It is zero if halving does not help."""
    if problem.loss.quadratic:
        return length
    before = problem.value(w)
    for _ in range(40):
        if problem.value(w + length * step) <= before + 1e-13 * abs(before):
            return length
        length /= 2
    return 0.0


def _worst_violator(problem: Composite, u: Array, strengths: Array) -> int | None:
    """The feature that most exceeds its positive strength, by more than rounding."""
    excess = np.abs(problem.X.T @ u) - arrays.product_rounding(problem.X, u)
    ratios = np.divide(excess, strengths, out=np.zeros(len(excess)), where=strengths > 0)
    return int(ratios.argmax()) if ratios.max() > 1 else None
