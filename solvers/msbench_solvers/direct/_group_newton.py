"""Minimise a quadratic with a group lasso penalty, by Newton's method on the nonzero groups.

This is an active-set method like that of Roth and Fischer (2008). The penalty is smooth on the
members, but its curvature changes as they move. Their factor is therefore made again whenever the
steps on the old one have cost as much as that does. The features of a group are neighbours, in
the working set and among the members.
"""

import math

from msbench.jit import kernel
from msbench_problems.arrays import Array
from msbench_solvers.direct import _quadratic
from msbench_solvers.direct._quadratic import Quadratic
from msbench_solvers.direct._units import Groups
from msbench_solvers.kernels import triangular

#: Between two Newton steps, this many groups may enter, and one more for this many members.
_LEAST_ENTRIES, _MEMBERS_PER_ENTRY = 3, 20
#: Making the factor again costs one step for each this many members.
_MEMBERS_PER_STEP = 60
#: It aims at this share of the allowed gap, which leaves the rest to the caller.
_SHARE_OF_GAP = 0.7
#: Steps in a row that gain no more than rounding does, before it gives up.
_MOST_IDLE_STEPS = 4


class GroupQuadratic(Quadratic):
    """A quadratic whose units are groups."""

    units: Groups

    def minimise(self, lam: float) -> None:
        least_gain, idle_steps, has_left = self.least_gain(), 0, True
        for _ in range(200 + 20 * self.state["units"]):
            if self.state["stale_steps"] > self.state["members"] // _MEMBERS_PER_STEP:
                _quadratic.dismiss_all(self)
            if not has_left:  # Or else the group that has just left might come straight back.
                _admit(self, lam, least_gain)
            _factor_the_rest(self, lam)
            self.state["stale_steps"] += 1
            members = self.state["members"]
            gain = _newton_step(self, lam)
            has_left = self.state["members"] < members
            if _quadratic.gap_ratio(self, lam, 0.0)[1] <= _SHARE_OF_GAP:
                return
            idle_steps = 0 if gain > least_gain or has_left else idle_steps + 1
            if idle_steps > _MOST_IDLE_STEPS:
                return

    def span(self, k: int) -> range:
        return range(self.units.starts[k], self.units.starts[k + 1])

    def is_member(self, k: int) -> bool:
        return self.signs[self.units.starts[k]] != 0

    def product(self, k: int, first: Array, second: Array) -> float:
        total = 0.0
        for j in self.span(k):
            total += first[j] * second[j]
        return total


@kernel
def _admit(f: GroupQuadratic, lam: float, least_gain: float) -> None:
    """Move the groups off zero that gain most by an exact step along their gradient."""
    size, step = f.state["size"], f.scratch[0]
    for _ in range(_LEAST_ENTRIES + f.state["members"] // _MEMBERS_PER_ENTRY):
        best, best_gain, best_length = -1, 2 * least_gain, 0.0
        for k in range(f.state["units"]):
            norm = 0.0 if f.units.norm(k, f.v) > 0 else f.units.norm(k, f.gradient)
            excess, curvature = norm - lam * f.units.weights[k], 0.0
            if excess > 0:
                for j in f.span(k):
                    curvature += f.gradient[j] * f.product(k, f.gram[j], f.gradient) / norm**2
                if curvature > 0 and excess / curvature * excess > best_gain:
                    best, best_gain = k, excess / curvature * excess
                    best_length = excess / curvature / norm
        if best < 0:
            return
        for j in f.span(best):
            f.v[j] = step[j] = -best_length * f.gradient[j]
        f.state["loss"] -= best_gain / 2 + lam * f.units.weights[best] * f.units.norm(best, f.v)
        for j in f.span(best):
            triangular.add_multiple(step[j], f.gram[j], f.gradient[:size])


@kernel
def _factor_the_rest(f: GroupQuadratic, lam: float) -> None:
    """Make members of the groups that are not zero or have no kink, and add them to the factor."""
    first, is_new = f.state["members"], f.scratch[1]
    for k in range(f.state["units"]):
        is_new[k] = not f.is_member(k) and (f.units.norm(k, f.v) > 0 or not f.has_kink(k, lam))
        for j in f.span(k):
            if is_new[k]:
                f.enlist(j, 1.0)
    _quadratic.copy_gram_to_factor(f, first)
    place = first
    for k in range(f.state["units"]):
        if is_new[k]:
            norm, offset = f.units.norm(k, f.v), place - f.units.starts[k]
            bend = lam * f.units.weights[k] / norm if f.has_kink(k, lam) else 0.0
            for a in f.span(k):
                for b in range(a, f.units.starts[k + 1] if bend > 0 else a):
                    across = (a == b) - f.v[a] / norm * f.v[b] / norm
                    f.factor[offset + a, offset + b] += bend * across
                if not f.factor[offset + a, offset + a] > 0:  # Its column is zero.
                    f.factor[offset + a, offset + a] = 1.0
            place += f.units.width(k)
    triangular.extend(f.factor, first, place, f.scratch[0])


@kernel
def _newton_step(f: GroupQuadratic, lam: float) -> float:
    """Step on the members, and give the gain. A group leaves if the step takes it past zero."""
    size, count = f.state["size"], f.state["members"]
    packed, step, change = f.scratch[0, :count], f.scratch[1], f.scratch[2]
    for k in range(f.state["units"]):
        norm = f.units.norm(k, f.v)
        pull = lam * f.units.weights[k] / norm if norm > 0 else 0.0
        for j in f.span(k):
            step[j] = -f.gradient[j] - pull * f.v[j] if f.is_member(k) else 0.0
    for place in range(count):
        packed[place] = step[f.members[place]]
    triangular.solve(f.factor, packed)
    for place in range(count):
        step[f.members[place]] = packed[place]
    change[:size] = 0.0
    _quadratic.add_gram_times(f, step, change)

    length, leaving = 1.0, -1
    for k in range(f.state["units"]):
        square, inward = f.product(k, f.v, f.v), -f.product(k, f.v, step)
        if f.has_kink(k, lam) and square < length * inward:
            length, leaving = square / inward, k
    if leaving >= 0:
        gain = _leave(f, lam, leaving, length)
        if gain >= 0:
            return gain
    length = _line_search(f, lam, step, change)
    gain = _gain(f, lam, length, step, change)
    _move(f, length, step, change)
    return gain


@kernel
def _leave(f: GroupQuadratic, lam: float, k: int, length: float) -> float:
    """Take this much of the step, and set the group to zero, unless the gain is negative."""
    size, step, change = f.state["size"], f.scratch[0], f.scratch[3]
    for j in range(size):
        step[j], change[j] = length * f.scratch[1, j], length * f.scratch[2, j]
    for j in f.span(k):
        triangular.add_multiple(-f.v[j] - step[j], f.gram[j], change[:size])
        step[j] = -f.v[j]
    gain = _gain(f, lam, 1.0, step, change)
    if gain >= 0:
        _move(f, 1.0, step, change)
        for place in range(f.state["members"] - 1, -1, -1):
            if f.units.starts[k] <= f.members[place] < f.units.starts[k + 1]:
                _quadratic.dismiss(f, place)
    return gain


@kernel
def _gain(f: GroupQuadratic, lam: float, length: float, step: Array, change: Array) -> float:
    """Give the gain of a step, whose product with the Gram matrix is `change`."""
    paid = 0.0
    for k in range(f.state["units"]):
        square, growth, after = f.product(k, f.v, f.v), 0.0, 0.0
        for j in f.span(k):
            growth += length * step[j] * (2 * f.v[j] + length * step[j])
            after += (f.v[j] + length * step[j]) ** 2
        if growth != 0:
            paid += lam * f.units.weights[k] * growth / (math.sqrt(square) + math.sqrt(after))
    return -_rise_of_loss(f, length, step, change) - paid


@kernel
def _move(f: GroupQuadratic, length: float, step: Array, change: Array) -> None:
    f.state["loss"] += _rise_of_loss(f, length, step, change)
    triangular.add_multiple(length, step, f.v[: f.state["size"]])
    triangular.add_multiple(length, change, f.gradient[: f.state["size"]])


@kernel
def _rise_of_loss(f: GroupQuadratic, length: float, step: Array, change: Array) -> float:
    rise = 0.0
    for j in range(f.state["size"]):
        rise += length * step[j] * (f.gradient[j] + length * change[j] / 2)
    return rise


@kernel
def _line_search(f: GroupQuadratic, lam: float, step: Array, change: Array) -> float:
    """Find a length at which the slope is nearly zero, by Newton's method inside a bracket."""
    linear = quadratic = 0.0
    for j in range(f.state["size"]):
        linear += step[j] * f.gradient[j]
        quadratic += step[j] * change[j]
    low, high, length, first_slope = 0.0, math.inf, 0.0, 0.0
    for attempt in range(40):
        slope, curvature = linear + length * quadratic, quadratic
        for k in range(f.state["units"]):
            square = outward = speed = 0.0
            for j in f.span(k):
                square += (f.v[j] + length * step[j]) ** 2
                outward += (f.v[j] + length * step[j]) * step[j]
                speed += step[j] ** 2
            if square > 0:
                pull = lam * f.units.weights[k] / math.sqrt(square)
                slope += pull * outward
                curvature += pull * (speed - outward**2 / square)
        first_slope = first_slope if attempt else slope
        if not first_slope < 0 or abs(slope) <= -0.05 * first_slope:
            return length
        low, high = (length, high) if slope < 0 else (low, length)
        length -= slope / curvature
        if not low < length < high:
            length = (low + high) / 2 if high < math.inf else 2 * low + 1
    return low
