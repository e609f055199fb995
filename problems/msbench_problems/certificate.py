"""Lower bounds for a convex `Composite`, by Fenchel duality.

For any u with X'u zero on the unpenalised features, the optimum is at least
−Σ loss*(u) − lam · penalty*(−X'u / lam). Any proposed u is first made feasible.
"""

import copy
from typing import Self

import numpy as np

from msbench_problems import arrays
from msbench_problems.arrays import EPSILON, Array
from msbench_problems.composite import Composite
from msbench_problems.multiclass import Multiclass


class Certificate:
    """Turns any vector of the right shape into a proven bound."""

    def __init__(self, problem: Composite) -> None:
        self._problem = problem
        self._low, self._high = problem.loss.domain(problem.y)
        self._is_bounded = bool(np.isfinite(self._low).any() or np.isfinite(self._high).any())
        self._is_one_sided = np.equal(self._low, 0) | np.equal(self._high, 0)
        self._free = _free_columns(problem)
        self._trivial = self._dual_value(np.zeros(problem.y.shape), np.zeros(problem.shape))

    def along_path(self, point: Composite) -> Self:
        """Give the certificate of another point of the same path."""
        other = copy.copy(self)
        other._problem = point
        return other

    def bound(self, u: Array) -> float:
        """The bound from an estimate u of the loss's derivative at the optimum."""
        u = self.feasible(u)
        return self.bound_at(u, self._problem.X.T @ u)

    def bound_at(self, u: Array, gradient: Array) -> float:
        """The bound from a u that `feasible` has given, where `gradient` is X'u."""
        value = self._dual_value(u, gradient)
        return value if value > self._trivial else self._trivial

    def bound_near(self, w: Array, u: Array, residual: Array | None = None) -> float:
        """The bound from a u that was solved for together with the primal point w.

        Where lam is near the rounding error of X'u, no u meets the penalty's constraint, and
        shrinking u until it does would lose the whole bound. So X'u is moved, by no more than its
        rounding error, towards the value that makes w optimal, and the move is charged at w.

        For squares, `residual` may give an accurate Xw − y at a w that is optimal on its support.
        The bound is then expanded about w, which spares it the cancellation of Xw and y.
        """
        problem, u = self._problem, self.feasible(u)
        correlation, noise = -(problem.X.T @ u), arrays.product_rounding(problem.X, u)
        move = np.clip(problem.lam * problem.penalty.subgradient(w) - correlation, -noise, noise)
        correlation = correlation + move
        correlation[problem.lam * problem.penalty.weights == 0] = 0.0
        shrink, penalty_term = self._penalty_terms(correlation)
        u, correlation = u / shrink, correlation / shrink
        if residual is None:
            value = self._loss_term(u) - float(np.vdot(np.abs(move), np.abs(w))) / shrink
        else:
            value = float(np.vdot(u, residual - u / 2) + np.vdot(correlation, w))
        return max(self.bound_at(u, problem.X.T @ u), value - penalty_term)

    def feasible(self, u: Array) -> Array:
        """A point near u in the conjugate's domain, and orthogonal to the unpenalised columns."""
        u = self._into_domain(u)
        return self._orthogonal(u) if self._free is not None and np.isfinite(u).all() else u

    def _into_domain(self, u: Array) -> Array:
        return np.clip(u, self._low, self._high) if self._is_bounded else u

    def _orthogonal(self, u: Array) -> Array:
        """Project u off the unpenalised columns, then shrink it back into the domain."""
        u = orthogonalised(self._free, u, self._is_one_sided)
        inside = self._into_domain(u)
        if not (outside := inside != u).any():
            return u
        return self._into_domain(u * min(1.0, np.min(inside[outside] / u[outside])))

    def _dual_value(self, u: Array, gradient: Array) -> float:
        if self._problem.lam == 0:
            return self._loss_term(u)
        shrink, penalty_term = self._penalty_terms(-gradient)
        return self._loss_term(u / shrink) - penalty_term

    def _penalty_terms(self, correlation: Array) -> tuple[float, float]:
        """Return the divisor that makes u feasible, and lam · penalty* at the divided point.

        `correlation` is −X'u.
        """
        lam, penalty = self._problem.lam, self._problem.penalty
        if lam == 0:
            return 1.0, 0.0
        if not np.isfinite(v := correlation / lam).all():
            return 1.0, np.inf
        shrink = max(1.0, penalty.gauge(v))
        return shrink, lam * penalty.conjugate(v / shrink)

    def _loss_term(self, u: Array) -> float:
        """−Σ loss*(u), less the rounding error of the terms that cancel in that sum."""
        terms = self._problem.loss.conjugate(u, self._problem.y)
        total = float(terms.sum())
        return 0.0 - total - 2 * EPSILON * (float(np.abs(terms).sum()) - abs(total))


class MulticlassCertificate(Certificate):
    """The certificate for a multi-class loss.

    A row of u is determined by its entries a ≥ 0 for the wrong classes. The entry for the sample's
    label is −Σ a.
    """

    #: The projection solves a dense system of this many unknowns at most.
    _MAX_UNKNOWNS = 3000

    def _into_domain(self, u: Array) -> Array:
        a = np.maximum(u, 0.0) * (1 - self._problem.y)
        return self._complete(a / np.maximum(self._usage(a), 1.0))

    def _orthogonal(self, u: Array) -> Array:
        Y, (_, classes) = self._problem.y, u.shape
        if self._free.shape[1] * classes > self._MAX_UNKNOWNS:
            return np.zeros(u.shape)
        lengths = np.sqrt(arrays.squared_norms(self._free, axis=1))
        F = arrays.scaled(self._free, 1 / np.where(lengths > 0, lengths, 1.0), axis=1)
        a = weights = u * (1 - Y)

        def block(c: int, d: int) -> Array:
            """How class d's coefficients move column c of F'u."""
            own = (weights[:, c] + Y[:, c] * weights.sum(axis=1)) * (c == d)
            row_weights = own - weights[:, c] * Y[:, d] - weights[:, d] * Y[:, c]
            return arrays.dense(F.T @ arrays.scaled(F, row_weights, axis=0))

        system = np.block([[block(c, d) for d in range(classes)] for c in range(classes)])
        inverse = np.linalg.pinv(system, hermitian=True, rtol=1e-14)
        for _ in range(3):  # Each entry moves in proportion to its size, and so keeps its sign.
            scores = F @ (inverse @ (F.T @ self._complete(a)).T.ravel()).reshape(classes, -1).T
            a = a - weights * (scores - np.sum(scores * Y, axis=1, keepdims=True))
        a = np.maximum(a, 0.0)
        u = self._complete(a / max(1.0, self._usage(a).max()))
        return u if _is_orthogonal(self._free, u) else np.zeros(u.shape)

    def _usage(self, a: Array) -> Array:
        return self._problem.loss_as(Multiclass).usage(a)

    def _complete(self, a: Array) -> Array:
        """Make u from a, by putting −Σ a at each sample's label."""
        return a - self._problem.y * a.sum(axis=1, keepdims=True)


def certificate_of(problem: Composite) -> Certificate:
    is_multiclass = isinstance(problem.loss, Multiclass)
    return (MulticlassCertificate if is_multiclass else Certificate)(problem)


def orthogonalised(F: arrays.Matrix, u: Array, keeps_sign: Array | bool = False) -> Array:
    """A point near u with F'u = 0 to rounding, or else zero.

    Shrinking cannot mend a wrong sign, so a row that must keep its sign moves in proportion to
    its size. Only a u that is a vector can have such rows.
    """
    if not F.shape[1]:
        return u
    weights = np.ones(len(u))
    if has_signs := np.any(keeps_sign):
        weights, signs = np.where(keeps_sign, np.abs(u), 1.0), np.sign(u)
    for _ in range(2):  # The second pass removes the rounding error of the first.
        u = u - _least_change(F, u, weights)
    if has_signs:
        u = np.where((np.sign(u) != signs) & keeps_sign, 0.0, u)
    return u if _is_orthogonal(F, u) else np.zeros(u.shape)


def _least_change(F: arrays.Matrix, u: Array, weights: Array) -> Array:
    """Give the d with F'd = F'u that minimises Σ d[i]² / weights[i]."""
    if F.shape[1] == 1:
        column = arrays.dense(F)[:, 0]
        direction = weights * column
        return np.multiply.outer(direction, column @ u / (column @ direction or 1.0))
    root = np.sqrt(weights)
    scaled, inverse = arrays.scaled(F, root, axis=0), 1 / np.where(root > 0, root, 1.0)
    return ((scaled @ arrays.least_squares(scaled, (u.T * inverse).T)).T * root).T


def _free_columns(problem: Composite) -> arrays.Matrix:
    """Give the unpenalised columns, or None if there are none."""
    free = np.flatnonzero(problem.lam * problem.penalty.weights == 0)
    if problem.intercept and len(free) == 1:
        return np.ones((len(problem.y), 1))
    return problem.X[:, free] if len(free) else None


def _is_orthogonal(F: arrays.Matrix, u: Array) -> bool:
    allowed = 100 * EPSILON * np.sqrt(arrays.squared_norms(F, axis=1)) * np.linalg.norm(u)
    return bool(np.all(allowed >= np.abs(F.T @ u).T))
