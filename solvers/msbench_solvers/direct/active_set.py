"""An active-set method on a Gram matrix, for a smooth loss with an elastic net or with groups.

Each point of a path is solved on a working set of features. One matrix product then gives the
duality gaps of a batch of points, and those that fail are solved again on a larger set. One
problem is a path of one point. Wide data with an L2 penalty is first reduced to its row space.
"""

import math
from typing import NamedTuple

import numpy as np

from msbench import Unsupported, solver
from msbench_problems import Composite, CompositePath
from msbench_problems.arrays import Array
from msbench_solvers.direct import _checking
from msbench_solvers.direct._row_space import in_row_space
from msbench_solvers.direct._units import units_of
from msbench_solvers.direct._working_set import WorkingSet
from msbench_solvers.kernels.centring import centred
from msbench_solvers.kernels.pages import on_huge_pages

#: The most features in a working set, whose two square matrices then take 1 GB at most.
MOST_FEATURES = 5000
#: The points that are checked together.
_BATCH = 16
#: A round adds this many features at least.
_LEAST_CANDIDATES = 24.0
#: In a round, lam falls to this fraction of the value at which a left-out feature would enter now.
_LARGEST_FALL = 0.4
#: The whole Gram matrix is formed at once if a row has no more entries than the first number, and
#: for squares the second for each point. It then costs less than the checks would.
_WHOLE_GRAM = 40, 4
#: The `tol` on the way to the first lam that is asked for.
_ROUGH = 0.3
#: Rounds in a row that bring neither a feature nor a point, before rounding gets the blame.
_MOST_IDLE_ROUNDS = 3


class Outcome(NamedTuple):
    """A row for each point. The one at `reached` is only a warm start, and later ones are void."""

    rows: Array
    reached: int
    #: Whether rounding kept the gap of some point above the target.
    has_stalled: bool


@solver(restart="tol", layout="columns")
def active_set(problem: Composite | CompositePath, tol: float = 1e-6) -> Array:
    """Newton steps with an updated Cholesky factor, for an elastic net or a group lasso."""
    outcome = follow_path(problem, tol, MOST_FEATURES)
    if outcome.reached < len(outcome.rows):
        raise Unsupported(f"would need a Gram matrix of over {MOST_FEATURES:,} features")
    return outcome.rows if isinstance(problem, CompositePath) else outcome.rows[0]


def follow_path(problem: Composite, tol: float, most_features: int) -> Outcome:
    """Solve a path, or one problem, for as long as the working set has room."""
    problem.require_gradient()
    problem.require_one_target()
    reduced, restore = in_row_space(problem)
    outcome = _Path(reduced, tol, most_features).solve()
    if outcome.has_stalled and reduced is problem and problem.intercept:
        # Only columns that lie very far from zero need the copy that centring makes.
        reduced, restore = centred(problem)
        outcome = _Path(reduced, tol, most_features).solve()
    if reduced is problem:
        return outcome
    return outcome._replace(rows=np.array([restore(row) for row in outcome.rows]))


class _Path:
    """Goes through rounds: add units, solve a batch of points, and check those."""

    def __init__(self, problem: Composite, tol: float, most_features: int) -> None:
        self._X, self._tol, self._most = problem.X, tol, most_features
        self._lams = problem.lams if isinstance(problem, CompositePath) else np.array([problem.lam])
        self._units = units = units_of(problem)
        (n, p), count, entries = problem.X.shape, len(units.weights), problem.X.size
        self._rows = on_huge_pages(np.zeros, len(self._lams), p)
        #: The indices of the points that are not solved yet.
        self._pending = np.arange(len(self._lams))
        #: The lam below which each unit outside the set would enter.
        self._entry_lams = np.empty(count)
        #: The features of an average unit, and those that the next round should add.
        self._width, self._wanted = (p - problem.intercept) / max(count, 1), _LEAST_CANDIDATES
        self._idle_rounds, self._has_stalled, self._may_trust_gram = 0, False, True
        least, per_point = _WHOLE_GRAM
        affordable = least + per_point * len(self._lams) * problem.loss.quadratic
        is_cheap = entries <= n * affordable and p * p <= entries and p <= self._most
        self._takes_all = is_cheap or problem.lam * units.l1_ratio == 0
        self._set = WorkingSet(problem, units, p if self._takes_all and p <= self._most else 0)

    def solve(self) -> Outcome:
        waypoint, has_room = math.inf, self._fit_null_model()
        while has_room and len(self._pending):
            added, next_entry = self._best_units()
            if has_room := self._add(added):
                waypoint = min(0.7 * waypoint, _LARGEST_FALL * next_entry)
                if self._lams[self._pending[0]] < waypoint:
                    self._go_towards(waypoint)
                else:
                    self._solve_batch(waypoint)
        if has_room:
            return Outcome(self._rows, len(self._rows), self._has_stalled)
        self._set.write_current(self._rows[self._pending[0]])
        return Outcome(self._rows, self._pending[0], False)

    def _fit_null_model(self) -> bool:
        """Fit the unpenalised units, and say whether there was room for them."""
        state, free = self._set.state, (self._units.weights == 0).nonzero()[0]
        fitted = self._set.fit(self._lams[:1], 1)
        if len(free):
            if not self._add(free):
                return False
            fitted = self._set.fit(self._lams[:1], 1)
        if not self._takes_all:
            self._check(*fitted)
            self._entry_lams[free] = 0.0
        state["null_objective"] = state["loss"]
        return True

    def _add(self, units: Array) -> bool:
        """Add units to the working set, unless it has no room for them. Say whether it had."""
        if self._set.state["size"] + len(units) * self._width > self._most:
            return False
        self._set.add(units)
        return True

    def _best_units(self) -> tuple[Array, float]:
        """Choose the units that would enter first. Give the lam at which the next one would."""
        entry_lams, count = self._entry_lams, math.ceil(self._wanted / self._width)
        if self._takes_all or count >= len(entry_lams) - self._set.state["units"]:
            return (~self._set.has).nonzero()[0], 0.0
        best = entry_lams.argpartition(-count - 1)[-count - 1 :]
        next_entry, best = entry_lams[best[0]], best[1:]
        return best if next_entry > 0 else best[entry_lams[best] > 0], float(next_entry)

    def _go_towards(self, lam: float) -> None:
        """Solve roughly for a lam that nobody has asked for, which shows the units to add."""
        state = self._set.state
        members, state["tol"] = int(state["members"]), max(self._tol, _ROUGH)
        self._check(*self._set.fit(np.array([lam]), 1))
        self._prepare_next_round(lam, members, may_drop=True)

    def _solve_batch(self, least_lam: float) -> None:
        """Try the first pending points, down to this lam."""
        state, pending = self._set.state, self._pending
        # With every unit at hand, only rounding can spoil a point, and the last one most.
        is_whole = self._may_trust_gram and state["units"] == len(self._units.weights)
        self._may_trust_gram &= not is_whole
        batch = pending if is_whole else pending[:_BATCH]
        if self._lams[batch[-1]] < least_lam:
            batch = batch[self._lams[batch] >= least_lam]
        members, state["tol"] = int(state["members"]), self._tol * 1e-3**self._idle_rounds
        points, derivatives = self._set.fit(self._lams[batch], 1 if is_whole else len(batch))
        state["tol"] = self._tol
        is_solved = self._check(points, derivatives)
        if is_solved.all() or self._idle_rounds == _MOST_IDLE_ROUNDS:
            self._has_stalled |= not is_solved.all()
            self._set.write(points, batch, self._rows)
            self._pending, self._idle_rounds = pending[len(batch) :], 0
            if len(self._pending):
                self._prepare_next_round(self._lams[batch[-1]], members, may_drop=True)
            return
        if not is_whole and is_solved.any():
            self._set.write(points[is_solved], batch[is_solved], self._rows)
            self._pending = np.concatenate([batch[~is_solved], pending[len(batch) :]])
        violators = self._prepare_next_round(self._lams[batch[-1]], members, may_drop=False)
        self._idle_rounds = 0 if violators or is_solved.any() else self._idle_rounds + 1

    def _prepare_next_round(self, lam: float, members_before: int, may_drop: bool) -> float:
        """Decide how many features to add, and give those that violate optimality at this lam."""
        state = self._set.state
        members = int(state["members"])
        if may_drop and not self._set.is_exact:
            self._set.drop_zeros()
        self._entry_lams[self._set.chosen[: state["units"]]] = 0.0
        violators = np.count_nonzero(self._entry_lams > lam) * self._width
        if lam > self._lams[-1]:
            growth = max(0, members - members_before)
            self._wanted = _LEAST_CANDIDATES + growth + min(violators, members)
        else:
            most = members + _LEAST_CANDIDATES
            self._wanted = _LEAST_CANDIDATES / 2 + min(1.5 * violators, most)
        return violators

    def _check(self, points: Array, derivatives: Array) -> Array:
        """Say whether each of the last points is within the target, by all of the data."""
        own, f = self._set.samples.columns, self._set.quadratic
        gradients = _checking.gradients_at(self._X, own, derivatives)
        checked = points[-len(derivatives) :]
        return _checking.check(self._units, f, own, checked, gradients, self._entry_lams)
