"""An active-set method on a Gram matrix, for a smooth loss with an elastic net or with groups.

Each point of a path is solved on a working set of features. One pass over the data then gives the
duality gaps of a batch of points, and those that fail are solved again on a larger set. One
problem is a path of one point. Wide data with an L2 penalty is first reduced to its row space.
"""

import math
from typing import NamedTuple

import numpy as np

from msbench import Unsupported, solver
from msbench_problems import Composite, CompositePath
from msbench_problems.arrays import Array
from msbench_problems.losses import Squared
from msbench_solvers.direct._checking import SPARE_ROWS
from msbench_solvers.direct._fitting import Samples, SmoothSamples, SquaredSamples
from msbench_solvers.direct._quadratic import STATE
from msbench_solvers.direct._rounds import BATCH, PROGRESS, Course, go_on
from msbench_solvers.direct._row_space import in_row_space
from msbench_solvers.direct._units import Units, units_of
from msbench_solvers.direct._working_set import WorkingSet, copy_quadratic, new_quadratic
from msbench_solvers.kernels.centring import centred
from msbench_solvers.kernels.column_gram import Columns
from msbench_solvers.kernels.lines import columns
from msbench_solvers.kernels.pages import on_huge_pages

#: The most features in a working set, whose two square matrices then take 1 GB at most.
MOST_FEATURES = 5000
#: Room is made for this many features at first, then for as many as fill a huge page, and then
#: for twice as many as there are.
_FIRST_ROOM, _SECOND_ROOM = 104, 360
#: The whole Gram matrix is formed at once if a row has no more entries than the first number, and
#: for squares the second for each point. It then costs less than the checks would.
_WHOLE_GRAM = 40, 4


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
    outcome = _by_rounds(reduced, tol, most_features)
    if outcome.has_stalled and reduced is problem and problem.intercept:
        # Only columns that lie very far from zero need the copy that centring makes.
        reduced, restore = centred(problem)
        outcome = _by_rounds(reduced, tol, most_features)
    if reduced is problem:
        return outcome
    return outcome._replace(rows=np.array([restore(row) for row in outcome.rows]))


def _by_rounds(problem: Composite, tol: float, most_features: int) -> Outcome:
    units, (n, p) = units_of(problem), problem.X.shape
    course, state = _new_course(problem, units, tol, most_features), np.zeros(1, STATE)[0]
    state["null_objective"] = math.inf
    lists, vectors = np.empty((2, p), np.intp), np.zeros((3, n))
    count, lengths = len(units.weights), np.empty(p)
    held = WorkingSet(units, lists[0], lists[1], np.zeros(count, bool), np.empty(count), lengths)
    vectors[0], lengths[0] = 1.0, -1.0
    own = Columns(columns(problem.X), held.features, vectors[0], problem.intercept, np.empty(p))
    if isinstance(problem.loss, Squared):
        samples: Samples = SquaredSamples(own, problem.y, vectors[1], vectors[2])
    else:
        samples = SmoothSamples(own, problem.y, vectors[1], vectors[2], problem.loss)

    most, progress = min(p, most_features), course.progress
    f = new_quadratic(
        units, most if course.takes_all and p == most else min(most, _FIRST_ROOM), state
    )
    while size := go_on(course, held, samples, f):
        if size > most:
            held.write(f.v[: state["size"]], state["intercept"], course.rows[progress["reached"]])
            break
        f, smaller = new_quadratic(units, min(most, max(_SECOND_ROOM, 2 * size)), state), f
        copy_quadratic(smaller, f)
    return Outcome(course.rows, int(progress["reached"]), bool(progress["has_stalled"]))


def _new_course(problem: Composite, units: Units, tol: float, most_features: int) -> Course:
    lams = problem.lams if isinstance(problem, CompositePath) else np.array([problem.lam])
    (n, p), count, entries = problem.X.shape, len(units.weights), problem.X.size
    least, per_point = _WHOLE_GRAM
    affordable = least + per_point * len(lams) * problem.loss.quadratic
    is_cheap = entries <= n * affordable and p * p <= entries and p <= most_features
    return Course(
        lams=lams,
        tol=float(tol),
        takes_all=bool(is_cheap or problem.lam * units.l1_ratio == 0),
        width=(p - problem.intercept) / count if count else 1.0,
        rows=on_huge_pages(np.zeros, len(lams), p),
        is_solved=np.zeros(len(lams), bool),
        gradients=np.empty((min(len(lams), BATCH) + SPARE_ROWS, p)),
        progress=np.zeros(1, PROGRESS)[0],
    )
