"""Go along a path in rounds: add units to the working set, solve some points, and check those.

The first rounds fit the null model. Later ones solve for a batch of the lams that were asked for,
or roughly for a larger *waypoint*, which shows the units that are worth adding.
"""

import math
from typing import Any

import numpy as np

from msbench.jit import Struct, kernel
from msbench_problems.arrays import Array
from msbench_solvers.direct._checking import check
from msbench_solvers.direct._fitting import FIRST_COEFFICIENT, INTERCEPT, LAM, Samples
from msbench_solvers.direct._quadratic import Quadratic
from msbench_solvers.direct._working_set import WorkingSet
from msbench_solvers.kernels.largest import largest

#: The points that are checked together.
BATCH = 16
#: A round adds this many features at least.
_LEAST_CANDIDATES = 24.0
#: In a round, lam falls to this fraction of the value at which a left-out feature would enter now.
_LARGEST_FALL = 0.4
#: The `tol` on the way to the first lam that is asked for.
_ROUGH = 0.3
#: Rounds in a row that bring neither a feature nor a point, before rounding gets the blame.
_MOST_IDLE_ROUNDS = 3

#: The phases: fit the intercept alone, then the unpenalised units too, and then the points.
_INTERCEPT, _FREE_UNITS, _POINTS = range(3)

#: The numbers that last from round to round. They start as zeros.
PROGRESS = np.dtype(
    [
        ("phase", np.intp),
        ("reached", np.intp),  # All points before this one are solved.
        ("wanted", float),  # The features that the next round should add.
        ("waypoint", float),  # The least lam that the last round could take.
        ("idle_rounds", np.intp),
        ("doubts_gram", bool),  # Whether a batch with every unit at hand has been tried.
        ("has_stalled", bool),  # Whether rounding has kept some point's gap above the target.
    ]
)


class Course(Struct):
    """The points that are asked for, and how far the rounds have come."""

    lams: Array
    tol: float
    #: Whether the working set gets every unit at once, and the features of an average unit.
    takes_all: bool
    width: float
    #: The answer, whose rows are zero until their points are solved.
    rows: Array
    is_solved: Array
    #: Room for `check`.
    gradients: Array
    #: A record of the type `PROGRESS`.
    progress: Any


@kernel
def go_on(course: Course, held: WorkingSet, d: Samples, f: Quadratic) -> int:
    """Take rounds until all points are solved, and give 0, or else the room that the next needs."""
    progress, state = course.progress, f.state
    while progress["reached"] < len(course.lams):
        (added, next_entry), size = _candidates(course, held, state["units"]), state["size"]
        for k in added:
            size += held.units.width(k)
        if size > len(f.v):
            return size
        held.add(f, added)
        members, is_null = state["members"], progress["phase"] < _POINTS
        batch, points, checked = _plan_round(course, held, f, next_entry)
        derivatives = np.empty((checked, len(d.y)))
        d.fit(f, points, derivatives)
        if is_null:
            has_more = progress["phase"] == _INTERCEPT and held.has_free_units()
            progress["phase"] = _FREE_UNITS if has_more else _POINTS
            state["null_objective"] = math.inf if has_more else state["loss"]
            if has_more or course.takes_all:
                continue
        state["tol"] = course.tol
        passed = check(held, f, d.columns, points[-checked:], derivatives, course.gradients)
        solved = _keep_solved(course, held, batch, points, passed)
        growth = max(0, state["members"] - members), state["members"]
        if solved == len(batch) and not d.is_exact and progress["reached"] < len(course.lams):
            held.drop_zeros(f)
        violators = _want_more(course, held, math.inf if is_null else points[-1, LAM], growth)
        is_idle = len(batch) and not (solved or violators)
        progress["idle_rounds"] = progress["idle_rounds"] + 1 if is_idle else 0
    return 0


@kernel
def _candidates(course: Course, held: WorkingSet, taken: int) -> tuple[Array, float]:
    """Choose the units that would enter first. Give the lam at which the next one would."""
    phase, weights, entry_lams = course.progress["phase"], held.units.weights, held.entry_lams
    wanted, count, next_entry = math.ceil(course.progress["wanted"] / course.width), 0, 0.0
    takes_rest = course.takes_all or wanted >= len(weights) - taken
    if phase < _POINTS or takes_rest:
        units = np.arange(0 if phase == _INTERCEPT else len(weights))
    else:
        units = largest(entry_lams, wanted + 1)
        next_entry, units = entry_lams[units[0]], units[1:]
    for k in units:
        is_wanted = weights[k] == 0 if phase < _POINTS else takes_rest or entry_lams[k] > 0
        units[count] = k
        count += is_wanted and not held.has[k]
    return units[:count], next_entry


@kernel
def _plan_round(
    course: Course, held: WorkingSet, f: Quadratic, next_entry: float
) -> tuple[Array, Array, int]:
    """Give the indices of a batch, rows with the lams to solve for, and how many rows to check."""
    progress, lams, is_null = course.progress, course.lams, course.progress["phase"] < _POINTS
    waypoint = math.inf if is_null else min(0.7 * progress["waypoint"], _LARGEST_FALL * next_entry)
    # With every unit at hand, only rounding can spoil a point, and the last one most.
    is_whole = f.state["units"] == len(held.entry_lams) and not progress["doubts_gram"]
    batch, count = np.empty(len(lams) if is_whole else BATCH, np.intp), 0
    for index in range(progress["reached"], len(lams)):
        if count < len(batch) and lams[index] >= waypoint and not course.is_solved[index]:
            batch[count], count = index, count + 1
    points = np.empty((max(count, 1), FIRST_COEFFICIENT + f.state["size"]))
    points[0, LAM] = lams[0] if is_null else waypoint
    for place in range(count):
        points[place, LAM] = lams[batch[place]]
    tol = course.tol * 1e-3 ** progress["idle_rounds"] if count else max(course.tol, _ROUGH)
    progress["waypoint"], f.state["tol"] = waypoint, 0.0 if is_null else tol
    progress["doubts_gram"] |= is_whole and count > 0
    return batch[:count], points, 1 if is_whole else len(points)


@kernel
def _keep_solved(
    course: Course, held: WorkingSet, batch: Array, points: Array, passed: Array
) -> int:
    """Write the points that have passed their check into the answer, and count them."""
    progress, count = course.progress, 0
    for place in range(len(batch)):
        has_passed, row = passed[min(place, len(passed) - 1)], course.rows[batch[place]]
        if has_passed or progress["idle_rounds"] == _MOST_IDLE_ROUNDS:
            progress["has_stalled"] |= not has_passed
            held.write(points[place, FIRST_COEFFICIENT:], points[place, INTERCEPT], row)
            course.is_solved[batch[place]], count = True, count + 1
    while progress["reached"] < len(course.lams) and course.is_solved[progress["reached"]]:
        progress["reached"] += 1
    return count


@kernel
def _want_more(course: Course, held: WorkingSet, lam: float, growth: tuple[int, int]) -> float:
    """Decide how many features to add, and give those that violate optimality at this lam.

    `growth` has the members that the last round has brought, and all of them.
    """
    (new_members, members), entry_lams, count = growth, held.entry_lams, 0
    for k in range(len(entry_lams)):
        entry_lams[k] = 0.0 if held.has[k] else entry_lams[k]
        count += entry_lams[k] > lam
    violators = count * course.width
    if lam > course.lams[-1]:
        wanted = _LEAST_CANDIDATES + new_members + min(violators, members)
    else:
        wanted = _LEAST_CANDIDATES / 2 + min(1.5 * violators, members + _LEAST_CANDIDATES)
    course.progress["wanted"] = wanted
    return violators
