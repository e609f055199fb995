"""One solver for every convex `Composite` and path, which chooses among the others on the clock."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from msbench import Answer, solver
from msbench_problems import Composite, CompositePath
from msbench_problems.null_model import null_predictions
from msbench_solvers.automatic import _choice
from msbench_solvers.automatic._stopping import Gap, until_closed
from msbench_solvers.direct._row_space import in_row_space
from msbench_solvers.direct.active_set import follow_path


@solver(restart="tol", layout=_choice.layout)
def auto(
    problem: Composite | CompositePath, rng: np.random.Generator, tol: float = 1e-6
) -> Iterator[Answer]:
    """Our best for any convex problem or path. It ends when its own gap shows an error of `tol`."""
    problem.require_convexity()
    if isinstance(problem, CompositePath):
        yield Answer(_solve_path(problem, rng, tol))
    elif _choice.suits_row_space(problem):
        reduced, expand = in_row_space(problem)
        for answer in _solve_one(reduced, rng, tol):
            yield Answer(expand(answer.w), answer.dual)
    else:
        yield from _solve_one(problem, rng, tol)


def _solve_one(problem: Composite, rng: np.random.Generator, tol: float) -> Iterator[Answer]:
    if room := _choice.room_for_active_set(problem):
        (w,), is_solved, has_stalled = follow_path(problem, tol, room)
        if is_solved and not has_stalled:
            yield Answer(w)
            return
        problem = replace(problem, initial=w)
    yield from _by_stages(problem, rng, problem.loss_at(null_predictions(problem)), tol)


def _solve_path(path: CompositePath, rng: np.random.Generator, tol: float) -> np.ndarray:
    if room := _choice.room_for_active_set(path):
        rows, reached, _ = follow_path(path, tol, room)
    else:
        rows, reached = np.zeros((len(path.ratios), *path.shape)), 0
    if reached < len(rows):
        null_objective = path.loss_at(null_predictions(path))
        for index in range(reached, len(rows)):
            start = rows[index] if index == reached else _extrapolated(rows[:index])
            *_, answer = _by_stages(path.point(index, start), rng, null_objective, tol)
            rows[index] = answer.w
    return rows


def _extrapolated(rows: np.ndarray) -> np.ndarray:
    """Guess a path's next point from its last two. No coefficient passes zero."""
    guess = 2 * rows[-1] - rows[max(len(rows) - 2, 0)]
    return np.where(guess * rows[-1] > 0, guess, 0.0)


def _by_stages(
    problem: Composite, rng: np.random.Generator, null_objective: float, tol: float
) -> Iterator[Answer]:
    gap = Gap(problem, null_objective, tol)
    for stage in _choice.stages(problem, rng, tol):
        yield from until_closed(stage.method(problem), gap, stage.first_look, stage.most_steps)
        if gap.is_closed:
            return
        problem = replace(problem, initial=gap.best.w)
