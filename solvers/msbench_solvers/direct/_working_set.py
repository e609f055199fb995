"""A set of units, with a quadratic on their columns, that grows as more violate optimality."""

from typing import Any

import numpy as np

from msbench.jit import Struct, kernel
from msbench_problems.arrays import Array
from msbench_solvers.direct._group_newton import GroupQuadratic
from msbench_solvers.direct._pivoting import ElasticQuadratic
from msbench_solvers.direct._quadratic import Quadratic
from msbench_solvers.direct._units import Groups, Units
from msbench_solvers.kernels.pages import on_huge_pages


class WorkingSet(Struct):
    """Says which of all units and features a quadratic has."""

    units: Units
    #: Those units and features, in the quadratic's order, and whether each unit is among them.
    chosen: Array
    features: Array
    has: Array
    #: The lam below which each unit outside the set would enter.
    entry_lams: Array
    #: The length of each feature's column. The first is negative until they are needed.
    lengths: Array

    def add(self, f: Quadratic, added: Array) -> None:
        """Add units at zero. The quadratic must have room for them."""
        size, count = f.state["size"], f.state["units"]
        for k in added:
            for m in range(self.units.width(k)):
                self.features[size], f.v[size], f.signs[size] = self.units.feature(k, m), 0.0, 0.0
                size += 1
            f.units.define(count, self.units.weights[k], size)
            self.chosen[count], self.has[k], count = k, True, count + 1
        f.state["size"], f.state["units"] = size, count

    def drop_zeros(self, f: Quadratic) -> None:
        """Keep only the units in use. The Gram matrix is then lost."""
        is_kept, widths = f.scratch[0], f.members
        for k in range(f.state["units"]):
            is_kept[k] = f.units.norm(k, f.v) > 0 or not f.has_kink(k, 1.0)
            widths[k] = f.units.width(k)
        start = size = count = 0
        for k in range(f.state["units"]):
            self.has[self.chosen[k]] = is_kept[k] > 0
            if is_kept[k]:
                for a in range(start, start + widths[k]):
                    self.features[size], f.v[size], size = self.features[a], f.v[a], size + 1
                f.units.define(count, f.units.weights[k], size)
                self.chosen[count], count = self.chosen[k], count + 1
            start += widths[k]
        f.state["size"], f.state["units"], f.state["members"] = size, count, 0

    def features_with(self, f: Quadratic, others: Array) -> Array:
        """List the features of the set, and of some other units."""
        features, count = np.empty(len(self.features), np.intp), f.state["size"]
        for a in range(count):
            features[a] = self.features[a]
        for k in others:
            for m in range(0 if self.has[k] else self.units.width(k)):
                features[count], count = self.units.feature(k, m), count + 1
        return features[:count]

    def has_free_units(self) -> bool:
        count = 0
        for weight in self.units.weights:
            count += weight == 0
        return count > 0

    def write(self, v: Array, intercept: float, row: Array) -> None:
        """Put a point into a row of zeros. The intercept is 0 if the problem has none."""
        row[-1] = intercept
        for a in range(len(v)):
            row[self.features[a]] = v[a]


def new_quadratic(units: Units, room: int, state: Any) -> Quadratic:
    """Allocate a quadratic for this many features."""
    kind: Any = GroupQuadratic if isinstance(units, Groups) else ElasticQuadratic
    squares, rows = on_huge_pages(np.empty, 2, room, room), np.empty((7, room))
    return kind(
        units=units.blank(room),
        gram=squares[0],
        v=rows[0],
        gradient=rows[1],
        signs=rows[2],
        members=np.empty(room, np.intp),
        factor=squares[1],
        scratch=rows[3:],
        state=state,
    )


@kernel
def copy_quadratic(f: Quadratic, larger: Quadratic) -> None:
    size, members, end = f.state["size"], f.state["members"], 0
    for k in range(f.state["units"]):
        end += f.units.width(k)
        larger.units.define(k, f.units.weights[k], end)
    for a in range(size):
        larger.v[a], larger.signs[a], larger.members[a] = f.v[a], f.signs[a], f.members[a]
        larger.gradient[a] = f.gradient[a]
        for b in range(size):
            larger.gram[a, b] = f.gram[a, b]
    for a in range(members):
        for b in range(members):
            larger.factor[a, b] = f.factor[a, b]
