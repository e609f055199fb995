"""Minimise a quadratic with an elastic net, by pivoting on a Cholesky factor of its Gram matrix.

This is the active-set method of Osborne, Presnell and Turlach (2000). Each member has a fixed
sign. Newton's step on the members is cut short where one reaches zero and leaves. Features that
violate optimality then enter, by coordinate steps.
"""

import math

from msbench.jit import kernel
from msbench_solvers.direct import _quadratic
from msbench_solvers.direct._quadratic import Quadratic
from msbench_solvers.kernels import triangular

#: Between two Newton steps, this many features may enter, and one more for this many members.
_LEAST_ENTRIES, _MEMBERS_PER_ENTRY = 6, 4
#: The factor is made again when the ridge has changed by this ratio. Until then it only slows
#: Newton's method a little.
_STALE_RIDGE = 1.3
#: The Newton steps that are tried on members that stay the same: for rounding, or a stale ridge.
_REFINEMENTS, _STALE_STEPS = 2, 30


class ElasticQuadratic(Quadratic):
    """A quadratic whose units are single features."""

    def minimise(self, lam: float) -> None:
        """At the minimiser, no coordinate step gains more than `least_gain`."""
        has_ridge, least_gain = self.units.l1_ratio < 1, self.least_gain()
        if has_ridge and not lam / _STALE_RIDGE <= self.state["factored_lam"] <= lam * _STALE_RIDGE:
            _quadratic.dismiss_all(self)
        factored = self.state["members"]
        if factored == 0:
            self.state["factored_lam"] = lam
        for j in range(self.state["size"]):
            is_free = not self.has_kink(j, lam) and self.curvature(j, lam) > 0
            if self.signs[j] == 0 and (self.v[j] != 0 or is_free):
                self.enlist(j, math.copysign(1.0, self.v[j]))
        idle_rounds, patience = 0, _STALE_STEPS if has_ridge else _REFINEMENTS
        for _ in range(100 + 10 * self.state["size"]):  # Rounding could make it cycle.
            _factor_from(self, factored)
            _newton_step(self, lam)
            factored, is_stationary = self.state["members"], _largest_gain(self, lam) <= least_gain
            _admit(self, lam, least_gain)
            idle_rounds = idle_rounds + 1 if self.state["members"] == factored else 0
            if idle_rounds > (0 if is_stationary else patience):
                return
        _quadratic.dismiss_all(self)

    def slope(self, j: int, lam: float) -> float:
        """The objective's derivative in a member."""
        share = self.units.l1_ratio
        penalty = share * self.signs[j] + (1 - share) * self.v[j]
        return self.gradient[j] + lam * self.units.weights[j] * penalty

    def curvature(self, j: int, lam: float) -> float:
        return self.gram[j, j] + lam * self.units.weights[j] * (1 - self.units.l1_ratio)


@kernel
def _factor_from(f: ElasticQuadratic, first: int) -> None:
    """Add the members from this place on to the factor."""
    _quadratic.copy_gram_to_factor(f, first)
    for place in range(first, f.state["members"]):
        f.factor[place, place] = f.curvature(f.members[place], f.state["factored_lam"])
    triangular.extend(f.factor, first, f.state["members"], f.scratch[0])


@kernel
def _newton_step(f: ElasticQuadratic, lam: float) -> None:
    """Minimise over the members, of which those that reach zero leave."""
    step, slopes, change = f.scratch[0], f.scratch[1], f.scratch[2]
    for j in range(f.state["size"]):
        change[j] = f.v[j]
    for place in range(f.state["members"]):
        slopes[place] = f.slope(f.members[place], lam)
    while True:
        count, length, leaving = f.state["members"], 1.0, -1
        for place in range(count):
            step[place] = -slopes[place]
        triangular.solve(f.factor, step[:count])
        for place in range(count):
            j = f.members[place]
            if f.signs[j] * (f.v[j] + length * step[place]) < 0 and f.has_kink(j, lam):
                length, leaving = max(0.0, -f.v[j] / step[place]), place
        for place in range(count):
            f.v[f.members[place]] += length * step[place]
            slopes[place] *= 1 - length
        if leaving < 0:
            break
        f.v[f.members[leaving]] = 0.0
        _quadratic.dismiss(f, leaving)
        for place in range(leaving, count - 1):
            slopes[place] = slopes[place + 1]
    for j in range(f.state["size"]):
        change[j] = f.v[j] - change[j]
    _quadratic.add_gram_times(f, change, f.gradient)


@kernel
def _largest_gain(f: ElasticQuadratic, lam: float) -> float:
    largest = 0.0
    for place in range(f.state["members"]):
        j = f.members[place]
        largest = max(largest, f.slope(j, lam) ** 2 / f.curvature(j, lam))
    return largest / 2


@kernel
def _admit(f: ElasticQuadratic, lam: float, least_gain: float) -> None:
    """Let the features enter whose coordinate steps gain most.

    Each takes its step at once, which keeps out the next if that is much like it.
    """
    size, kink = f.state["size"], lam * f.units.l1_ratio
    for _ in range(_LEAST_ENTRIES + f.state["members"] // _MEMBERS_PER_ENTRY):
        best, best_gain, best_excess = -1, 2 * least_gain, 0.0
        for j in range(size):
            excess = abs(f.gradient[j]) - kink * f.units.weights[j] if f.signs[j] == 0 else 0.0
            if excess > 0 and f.gram[j, j] > 0:
                gain = excess / f.curvature(j, lam) * excess
                if gain > best_gain:
                    best, best_gain, best_excess = j, gain, excess
        if best < 0:
            return
        f.enlist(best, -math.copysign(1.0, f.gradient[best]))
        f.v[best] = f.signs[best] * best_excess / f.curvature(best, lam)
        triangular.add_multiple(f.v[best], f.gram[best], f.gradient[:size])
