"""A set of units, with the loss on their columns, that grows as more violate optimality."""

import math

import numpy as np

from msbench.jit import kernel
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_problems.losses import Squared
from msbench_solvers.direct import _fitting
from msbench_solvers.direct._fitting import FIRST_COEFFICIENT, INTERCEPT, LAM
from msbench_solvers.direct._group_newton import GroupQuadratic
from msbench_solvers.direct._pivoting import ElasticQuadratic
from msbench_solvers.direct._quadratic import STATE, Quadratic
from msbench_solvers.direct._units import Groups, Units
from msbench_solvers.kernels.column_gram import Columns
from msbench_solvers.kernels.lines import columns
from msbench_solvers.kernels.pages import on_huge_pages

#: Room is made for this many features at first, then for as many as fill a huge page, and then
#: for twice as many as there are.
_FIRST_ROOM, _SECOND_ROOM = 104, 360


class WorkingSet:
    """Keeps the current point and its factor from one batch of lams to the next."""

    def __init__(self, problem: Composite, units: Units, room: int) -> None:
        n, p = problem.X.shape
        self._units, self._loss, self._most = units, problem.loss, p
        #: Whether the Gram matrix is the loss's own, and so outlasts a batch.
        self.is_exact = isinstance(problem.loss, Squared)
        #: The units, in the order of the quadratic's, and whether each unit is among them.
        self.chosen, self.has = np.empty(p, np.intp), np.zeros(len(units.weights), bool)
        X, features = columns(problem.X), np.empty(p, np.intp)
        own = Columns(X, features, np.ones(n), problem.intercept, np.empty(p))
        self.samples = _fitting.Samples(own, problem.y, np.zeros(n), np.zeros(n))
        self.state = np.zeros(1, STATE)[0]
        self.state["null_objective"] = math.inf
        self.quadratic = self._new_quadratic(min(p, max(room, _FIRST_ROOM)))
        self._fitted = 0

    def add(self, units: Array) -> None:
        """Add units at zero."""
        size = self.state["size"] + self._units.total_width(units)
        if size > len(self.quadratic.v):
            larger = self._new_quadratic(min(self._most, max(_SECOND_ROOM, 2 * size)))
            _copy(self.quadratic, larger)
            self.quadratic = larger
        features = self.samples.columns.chosen
        _add(self.quadratic, self._units, units, (self.chosen, self.has, features))

    def drop_zeros(self) -> None:
        """Keep only the units in use. The Gram matrix is then lost."""
        _drop_zeros(self.quadratic, (self.chosen, self.has, self.samples.columns.chosen))

    def fit(self, lams: Array, checked: int) -> tuple[Array, Array]:
        """Give a row for each lam, as `_fitting` does, and the derivatives at the last few."""
        size = self.state["size"]
        points = np.empty((len(lams), FIRST_COEFFICIENT + size))
        points[:, LAM] = lams
        derivatives = np.empty((checked, len(self.samples.y)))
        if self.is_exact:
            _fitting.fit_squares(self.samples, self.quadratic, self._fitted, points, derivatives)
        else:
            _fitting.fit_smooth(self.samples, self.quadratic, self._loss, points, derivatives)
        self._fitted = size
        return points, derivatives

    def write(self, points: Array, indices: Array, rows: Array) -> None:
        """Put points that `fit` has just given into these rows of the answer, which are zero."""
        _write(self.samples.columns, points, indices, rows)

    def write_current(self, row: Array) -> None:
        """Put the current point into a row that is zero."""
        size, own = self.state["size"], self.samples.columns
        row[own.chosen[:size]] = self.quadratic.v[:size]
        if own.is_centred:
            row[-1] = self.state["intercept"]

    def _new_quadratic(self, room: int) -> Quadratic:
        kind = GroupQuadratic if isinstance(self._units, Groups) else ElasticQuadratic
        gram, factor = on_huge_pages(np.empty, 2, room, room)
        return kind(
            units=self._units.blank(room),
            gram=gram,
            v=np.empty(room),
            gradient=np.empty(room),
            signs=np.empty(room),
            members=np.empty(room, np.intp),
            factor=factor,
            scratch=np.empty((4, room)),
            state=self.state,
        )


@kernel
def _add(f: Quadratic, units: Units, added: Array, lists: tuple[Array, Array, Array]) -> None:
    (chosen, has, features), size, count = lists, f.state["size"], f.state["units"]
    for k in added:
        for m in range(units.width(k)):
            features[size], f.v[size], f.signs[size] = units.feature(k, m), 0.0, 0.0
            size += 1
        f.units.define(count, units.weights[k], size)
        chosen[count], has[k], count = k, True, count + 1
    f.state["size"], f.state["units"] = size, count


@kernel
def _drop_zeros(f: Quadratic, lists: tuple[Array, Array, Array]) -> None:
    (chosen, has, features), size, count = lists, 0, 0
    is_kept, widths = f.scratch[0], f.members
    for k in range(f.state["units"]):
        is_kept[k] = f.units.norm(k, f.v) > 0 or not f.has_kink(k, 1.0)
        widths[k] = f.units.width(k)
    start = 0
    for k in range(f.state["units"]):
        has[chosen[k]] = is_kept[k] > 0
        if is_kept[k]:
            for a in range(start, start + widths[k]):
                features[size], f.v[size], size = features[a], f.v[a], size + 1
            f.units.define(count, f.units.weights[k], size)
            chosen[count], count = chosen[k], count + 1
        start += widths[k]
    f.state["size"], f.state["units"], f.state["members"] = size, count, 0


@kernel
def _write(c: Columns, points: Array, indices: Array, rows: Array) -> None:
    for place in range(len(indices)):
        point, row = points[place], rows[indices[place]]
        for a in range(len(point) - FIRST_COEFFICIENT):
            row[c.chosen[a]] = point[FIRST_COEFFICIENT + a]
        if c.is_centred:
            row[-1] = point[INTERCEPT]


@kernel
def _copy(f: Quadratic, larger: Quadratic) -> None:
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
