"""Minimise a quadratic with an elastic net, by pivoting on a Cholesky factor of its Gram matrix.

This is the active-set method of Osborne, Presnell and Turlach (2000). The *members* are the
features that may be nonzero, each with a fixed sign. Newton's step on those is cut short where one
reaches zero and leaves. Features that violate optimality then enter, by coordinate steps.
"""

import math

from msbench.jit import Struct, kernel
from msbench_problems.arrays import Array
from msbench_solvers.kernels import triangular

#: Between two Newton steps, this many features may enter, and one more for this many members.
_LEAST_ENTRIES, _MEMBERS_PER_ENTRY = 6, 4
#: The factor is made again when the ridge has changed by this ratio. Until then it only slows
#: Newton's method a little.
_STALE_RIDGE = 1.3
#: The Newton steps that are tried on members that stay the same: for rounding, or a stale ridge.
_REFINEMENTS, _STALE_STEPS = 2, 30


class Quadratic(Struct):
    """A quadratic in the first `len(v)` rows of `gram`, and the state of its minimisation."""

    gram: Array
    weights: Array
    l1_ratio: float
    #: The current point, and the quadratic's gradient there, without the penalty.
    v: Array
    gradient: Array
    #: For each feature, 1 or −1 if it is a member, and otherwise 0.
    signs: Array
    #: The members, in the order of the factor of their Hessian.
    members: Array
    factor: Array
    #: One entry each: the number of members, and the lam whose ridge is in the factor.
    count: Array
    factored_lam: Array
    #: Three rows of room, each as long as v.
    scratch: Array

    def slope(self, j: int, lam: float) -> float:
        """The objective's derivative in a member."""
        penalty = self.l1_ratio * self.signs[j] + (1 - self.l1_ratio) * self.v[j]
        return self.gradient[j] + lam * self.weights[j] * penalty

    def curvature(self, j: int, lam: float) -> float:
        return self.gram[j, j] + lam * self.weights[j] * (1 - self.l1_ratio)

    def has_kink(self, j: int, lam: float) -> bool:
        return lam * self.weights[j] * self.l1_ratio > 0


@kernel
def follow(f: Quadratic, lams: Array, least_gain: float, points: Array) -> None:
    """Put the minimiser for each lam in a row of `points`.

    At a minimiser, no coordinate step would lower the objective by more than `least_gain`.
    """
    for index in range(len(lams)):
        lam = lams[index]
        is_stale = not lam / _STALE_RIDGE <= f.factored_lam[0] <= lam * _STALE_RIDGE
        if f.l1_ratio < 1 and is_stale:
            _factor_again(f, lam)
        idle_rounds, patience = 0, _REFINEMENTS if f.l1_ratio == 1 else _STALE_STEPS
        for _ in range(100 + 10 * len(f.v)):  # Rounding could make it cycle.
            _newton_step(f, lam)
            is_stationary = _largest_gain(f, lam) <= least_gain
            idle_rounds = 0 if _admit(f, lam, least_gain) else idle_rounds + 1
            if idle_rounds > (0 if is_stationary else patience):
                break
        for j in range(len(f.v)):
            points[index, j] = f.v[j]


@kernel
def _newton_step(f: Quadratic, lam: float) -> None:
    """Minimise over the members, of which those that reach zero leave."""
    step, slopes, before = f.scratch[0], f.scratch[1], f.scratch[2]
    for j in range(len(f.v)):
        before[j] = f.v[j]
    for place in range(f.count[0]):
        slopes[place] = f.slope(f.members[place], lam)
    while True:
        count, length, leaving = f.count[0], 1.0, -1
        for place in range(count):
            step[place] = -slopes[place]
        triangular.solve(f.factor, step[:count])
        for place in range(count):
            j = f.members[place]
            if f.has_kink(j, lam) and f.signs[j] * (f.v[j] + length * step[place]) < 0:
                length, leaving = max(0.0, -f.v[j] / step[place]), place
        for place in range(count):
            f.v[f.members[place]] += length * step[place]
            slopes[place] *= 1 - length
        if leaving < 0:
            break
        f.v[f.members[leaving]] = f.signs[f.members[leaving]] = 0.0
        triangular.remove(f.factor, count, leaving)
        f.count[0] -= 1
        for place in range(leaving, count - 1):
            f.members[place], slopes[place] = f.members[place + 1], slopes[place + 1]
    for j in range(len(f.v)):
        if f.v[j] != before[j]:
            triangular.add_multiple(f.v[j] - before[j], f.gram[j], f.gradient)


@kernel
def _largest_gain(f: Quadratic, lam: float) -> float:
    largest = 0.0
    for j in f.members[: f.count[0]]:
        largest = max(largest, f.slope(j, lam) ** 2 / f.curvature(j, lam))
    return largest / 2


@kernel
def _admit(f: Quadratic, lam: float, least_gain: float) -> int:
    """Let the features enter whose coordinate steps gain most, and say how many did.

    Each takes its step at once, which keeps out the next if that is much like it.
    """
    most = _LEAST_ENTRIES + f.count[0] // _MEMBERS_PER_ENTRY
    for entered in range(most):
        best, best_gain, best_excess = -1, 2 * least_gain, 0.0
        for j in range(len(f.v)):
            excess = abs(f.gradient[j]) - lam * f.weights[j] * f.l1_ratio
            if excess > 0 and f.signs[j] == 0 and f.gram[j, j] > 0:
                gain = excess / f.curvature(j, lam) * excess
                if gain > best_gain:
                    best, best_gain, best_excess = j, gain, excess
        if best < 0:
            return entered
        f.signs[best] = -math.copysign(1.0, f.gradient[best])
        f.v[best] = f.signs[best] * best_excess / f.curvature(best, lam)
        triangular.add_multiple(f.v[best], f.gram[best], f.gradient)
        f.members[f.count[0]] = best
        _append(f)
    return most


@kernel
def _factor_again(f: Quadratic, lam: float) -> None:
    count, f.count[0], f.factored_lam[0] = f.count[0], 0, lam
    for _ in range(count):
        _append(f)


@kernel
def _append(f: Quadratic) -> None:
    """Add the feature that stands after the last member to the factor."""
    count = f.count[0]
    j, column = f.members[count], f.scratch[0, :count]
    for place in range(count):
        column[place] = f.gram[j, f.members[place]]
    triangular.append(f.factor, column, f.curvature(j, f.factored_lam[0]))
    f.count[0] += 1
