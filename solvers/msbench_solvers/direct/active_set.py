"""The lasso and the elastic net, and their paths, by an active-set method on a Gram matrix.

Each point is solved exactly on a working set of features. One matrix product then gives the duality
gaps of a batch of points, and those that fail are solved again on a larger set.
"""

import math
from typing import NamedTuple

import numpy as np

from msbench import Unsupported, solver
from msbench.jit import Struct, kernel
from msbench_problems import Composite, CompositePath
from msbench_problems.arrays import EPSILON, Array
from msbench_problems.losses import Squared
from msbench_problems.penalties import l1_share
from msbench_solvers.direct._pivoting import follow
from msbench_solvers.direct._working_gram import WorkingGram
from msbench_solvers.kernels.centring import centred, shifted

#: The most features in a working set, whose two square matrices then take 1 GB at most.
MOST_FEATURES = 4000
#: The points that are checked together.
_BATCH = 16
#: A round adds this many features at least.
_LEAST_CANDIDATES = 24
#: In a round, lam falls to this fraction of the value at which a left-out feature would enter now.
_LARGEST_FALL = 0.4
#: The whole Gram matrix is formed at once if a row has no more entries than the first number, and
#: the second for each point. It then costs less than the checks would.
_WHOLE_GRAM = 40, 4
#: Rounds in a row that bring neither a feature nor a point, before rounding gets the blame.
_MOST_IDLE_ROUNDS = 3


class Outcome(NamedTuple):
    """A row for each point. Those from `reached` on hold only a warm start."""

    rows: Array
    reached: int
    #: Whether rounding kept the gap of some point above the target.
    has_stalled: bool


@solver(restart="tol", layout="columns")
def active_set(problem: Composite | CompositePath, tol: float = 1e-6) -> Array:
    """Exact points from an updated Cholesky factor, for squares with an elastic net."""
    outcome = follow_path(problem, tol, MOST_FEATURES)
    if outcome.reached < len(outcome.rows):
        raise Unsupported(f"would need a Gram matrix of over {MOST_FEATURES:,} features")
    return outcome.rows if isinstance(problem, CompositePath) else outcome.rows[0]


def follow_path(problem: Composite, tol: float, most_features: int) -> Outcome:
    """Solve a path, or one problem, for as long as the working set has room."""
    problem.loss_as(Squared)
    problem.require_one_target()
    if l1_share(problem.penalty) is None:
        raise Unsupported(f"does not take the {type(problem.penalty).__name__} penalty")
    # Only columns that lie very far from zero need the copy that centring makes.
    for change_variables in (shifted, centred) if problem.intercept else (shifted,):
        changed, restore = change_variables(problem)
        outcome = _Path(changed, tol, most_features).solve()
        if not outcome.has_stalled:
            break
    if problem.intercept:
        for row in outcome.rows:
            row[:] = restore(row)
    return outcome


class _Penalty(Struct):
    weights: Array
    l1_ratio: float


class _Path:
    """Goes through rounds: add features, solve a batch of points, and check those."""

    def __init__(self, problem: Composite, tol: float, most_features: int) -> None:
        self._X, self._y, self._tol, self._most = problem.X, problem.y, tol, most_features
        self._lams = problem.lams if isinstance(problem, CompositePath) else np.array([problem.lam])
        weights = problem.penalty.weights * (problem.lam > 0)
        self._penalty = _Penalty(weights, float(l1_share(problem.penalty) or 0.0))
        self._set = WorkingGram(problem.X, weights, self._penalty.l1_ratio)
        self._rows = np.zeros((len(self._lams), len(weights)))
        self._null = float(problem.y @ problem.y) / 2
        self._least_gain = max(1e-3 * tol, EPSILON) ** 2 * self._null
        #: At the latest point: the gradient, and the lam below which each feature would enter.
        self._gradient = -(problem.X.T @ problem.y)
        self._entry_lams = np.zeros(len(weights))

    def solve(self) -> Outcome:
        pending, has_stalled, may_trust_gram = np.arange(len(self._lams)), False, True
        waypoint, idle_rounds, wanted = math.inf, 0, 0
        if not self._start():
            return Outcome(self._rows, 0, False)
        while len(pending):
            members, chosen = self._set.members, len(self._set.chosen)
            if chosen + min(wanted, len(self._gradient) - chosen) > self._most:
                self._rows[pending[0] :, self._set.chosen] = self._set.quadratic.v
                return Outcome(self._rows, pending[0], False)
            next_entry = self._add_best(_LEAST_CANDIDATES + wanted)
            waypoint = min(0.7 * waypoint, _LARGEST_FALL * next_entry)
            # With every feature at hand, only rounding can spoil a point, and the last one most.
            checks_last_only = may_trust_gram and len(self._set.chosen) == len(self._gradient)
            batch = pending if checks_last_only else pending[:_BATCH]
            batch = batch[self._lams[batch] >= waypoint]
            lams = self._lams[batch] if len(batch) else np.array([waypoint])
            points = np.empty((len(lams), len(self._set.chosen)))
            follow(self._set.quadratic, lams, self._least_gain, points)
            checked = slice(-1 if checks_last_only else 0, None)
            is_solved = np.resize(self._check(lams[checked], points[checked]), len(lams))
            may_trust_gram &= not checks_last_only

            violators = int(np.count_nonzero(self._entry_lams > lams[-1]))
            is_idle = len(batch) and not is_solved.any() and not violators
            idle_rounds = idle_rounds + 1 if is_idle else 0
            if idle_rounds > _MOST_IDLE_ROUNDS:
                is_solved[:], has_stalled, idle_rounds = True, True, 0
            elif is_idle:
                self._least_gain *= 1e-6
            if len(batch):
                self._rows[batch[:, None], self._set.chosen] = points
                pending = np.concatenate([batch[~is_solved], pending[len(batch) :]])
            wanted = max(0, self._set.members - members) + min(violators, self._set.members)
        return Outcome(self._rows, len(self._rows), has_stalled)

    def _start(self) -> bool:
        """Fit the null model, unless it has too many features."""
        (n, p), weights = self._X.shape, self._penalty.weights
        least, per_point = _WHOLE_GRAM
        is_cheap = self._X.size / n <= least + per_point * len(self._lams) and p * p <= self._X.size
        takes_all = (is_cheap and p <= self._most) or self._penalty.l1_ratio == 0
        first = np.arange(p) if takes_all else np.flatnonzero(weights == 0)
        if len(first) > self._most:
            return False
        self._set.extend(first, self._gradient)
        if not weights.all():
            quadratic, null_model = self._set.quadratic, np.empty((1, len(first)))
            # At this lam, no penalised feature enters.
            follow(quadratic, np.array([np.finfo(float).max ** 0.5]), self._least_gain, null_model)
            residual = self._set.columns @ null_model[0] - self._y
            self._null, self._gradient = float(residual @ residual) / 2, self._X.T @ residual
        _find_entries(self._penalty, self._gradient[None], np.ones(1), self._entry_lams)
        self._entry_lams[first] = 0.0
        return True

    def _add_best(self, count: int) -> float:
        """Add the features that would enter first. Give the lam at which the next one would."""
        entry_lams = self._entry_lams
        if count >= len(entry_lams) - len(self._set.chosen):
            is_left = np.ones(len(entry_lams), bool)
            is_left[self._set.chosen] = False
            self._set.extend(np.flatnonzero(is_left), self._gradient)
            return 0.0
        best = np.argpartition(entry_lams, -count - 1)[-count - 1 :]
        self._set.extend(best[1:][entry_lams[best[1:]] > 0], self._gradient)
        return float(entry_lams[best[0]])

    def _check(self, lams: Array, points: Array) -> Array:
        """Say whether each point on the working set is within the target, by all of the data."""
        chosen, gaps = self._set.chosen, np.empty(len(lams))
        residuals = points @ self._set.columns.T - self._y
        gradients = np.ascontiguousarray(residuals @ self._X)
        losses, objectives = np.einsum("ij,ij->i", residuals, residuals) / 2, np.empty(len(lams))
        _find_gaps(self._penalty, lams, chosen, points, gradients, losses, objectives, gaps)
        _find_entries(self._penalty, gradients, lams, self._entry_lams)
        self._entry_lams[chosen], self._gradient = 0.0, gradients[-1]
        scales = np.minimum(objectives, self._null - objectives)
        return gaps <= self._tol * scales + 64 * EPSILON * objectives


@kernel
def _find_entries(penalty: _Penalty, gradients: Array, lams: Array, out: Array) -> None:
    """Find the lam below which each feature would enter at the last point.

    A feature that violates optimality at another point gets as large a multiple of the last lam.
    """
    for j in range(len(out)):
        out[j] = abs(gradients[-1, j])
    for index in range(len(lams) - 1):
        for j in range(len(out)):
            size = abs(gradients[index, j])
            is_violator = size > lams[index] * penalty.weights[j] * penalty.l1_ratio
            out[j] = max(out[j], size * (lams[-1] / lams[index]) if is_violator else 0.0)
    for j in range(len(out)):
        kink = penalty.weights[j] * penalty.l1_ratio
        out[j] = out[j] / kink if kink > 0 else 0.0


@kernel
def _find_gaps(
    penalty: _Penalty,
    lams: Array,
    chosen: Array,
    points: Array,
    gradients: Array,
    losses: Array,
    objectives: Array,
    gaps: Array,
) -> None:
    """Find each point's objective and duality gap, in a form in which no large terms cancel.

    The dual point is the residual, shrunk for the lasso until it is feasible. The unpenalised
    features are taken to be fitted.
    """
    share, weights = penalty.l1_ratio, penalty.weights
    for index in range(len(lams)):
        lam, gradient, shrink, gap, paid = lams[index], gradients[index], 1.0, 0.0, 0.0
        for j in range(len(weights)):
            excess = abs(gradient[j]) - lam * weights[j] * share
            if excess > 0 and weights[j] > 0:
                if share == 1:
                    shrink = max(shrink, abs(gradient[j]) / (lam * weights[j]))
                else:
                    gap += excess**2 / (2 * lam * weights[j] * (1 - share))
        for place in range(len(chosen)):
            j, v = chosen[place], points[index, place]
            cost = lam * weights[j] * (share * abs(v) + (1 - share) * v * v / 2)
            paid += cost
            gap += cost + v * gradient[j] / shrink if weights[j] > 0 else abs(v * gradient[j])
        objectives[index] = losses[index] + paid
        gaps[index] = gap + losses[index] * (1 - 1 / shrink) ** 2
