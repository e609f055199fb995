"""Lower bounds for a convex `Composite`, by Fenchel duality.

For any u with X'u zero on the unpenalised features, the optimum is at least
−Σ loss*(u) − lam · penalty*(−X'u / lam). Any proposed u is first made feasible.
"""

import numpy as np

from msbench_problems import arrays
from msbench_problems.arrays import EPSILON, Array
from msbench_problems.composite import Composite


class Certificate:
    """Turns any vector of the right shape into a proven bound."""

    def __init__(self, problem: Composite) -> None:
        self._problem = problem
        self._low, self._high = problem.loss.domain(problem.y)
        free = np.flatnonzero(problem.lam * problem.penalty.weights == 0)
        self._free: arrays.Matrix = problem.X[:, free] if len(free) else None
        self._trivial = self._dual_value(np.zeros(problem.y.shape))

    def bound(self, u: Array) -> float:
        """The bound from an estimate u of the loss's derivative at the optimum."""
        u = np.clip(u, self._low, self._high)
        if self._free is not None and np.isfinite(u).all():
            u = self._orthogonal(u)
        value = self._dual_value(u)
        return value if value > self._trivial else self._trivial

    def _orthogonal(self, u: Array) -> Array:
        """Project u off the unpenalised columns, then shrink it back into the domain."""
        F = self._free
        # Shrinking cannot mend a wrong sign, so an entry that must keep its sign moves in
        # proportion to its size.
        one_sided = np.broadcast_to((self._low == 0) | (self._high == 0), u.shape)
        root = np.sqrt(np.where(one_sided, np.abs(u), 1.0))
        scaled = arrays.scaled(F, root, axis=0)
        for _ in range(2):  # The second pass removes the rounding error of the first.
            u = u - root * (scaled @ arrays.least_squares(scaled, u / np.where(root > 0, root, 1)))
        u = np.where(one_sided, np.clip(u, _sign_bound(self._low), _sign_bound(self._high)), u)
        allowed = 100 * EPSILON * np.sqrt(arrays.squared_norms(F, axis=1)) * np.linalg.norm(u)
        if not np.all(allowed >= np.abs(F.T @ u).T):
            return np.zeros(u.shape)
        inside = np.clip(u, self._low, self._high)
        outside = inside != u
        return np.clip(u * np.min(inside[outside] / u[outside], initial=1.0), self._low, self._high)

    def _dual_value(self, u: Array) -> float:
        problem, penalty_term = self._problem, 0.0
        if problem.lam > 0:
            v = -(problem.X.T @ u) / problem.lam
            if not np.isfinite(v).all():
                return -np.inf
            shrink = max(1.0, problem.penalty.gauge(v))
            u, penalty_term = u / shrink, problem.lam * problem.penalty.conjugate(v / shrink)
        return 0.0 - float(np.sum(problem.loss.conjugate(u, problem.y))) - penalty_term


def _sign_bound(bound: Array) -> Array:
    """0 where the bound is 0, and otherwise infinite with its sign."""
    return np.where(bound == 0, 0.0, np.copysign(np.inf, bound))
