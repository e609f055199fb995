"""Run a solver for its answer alone: until that is certified by its own dual point.

There is no warm-up, no reference solver and no search for a black box's loosest setting.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from msbench.model.configuration import Budget
from msbench.model.identities import Protocol
from msbench.model.measurement import Checkpoint, Seconds
from msbench.model.status import Status
from msbench.trial.checkpoints import StepLimits, run_steps
from msbench.trial.launcher import Launcher
from msbench.trial.scoring import Bound, Scoring, Target, joined, scoring_for

#: A black box that has missed gets a setting that is this many times tighter.
_TIGHTENING = 100
_LEAST_TOL, _MOST_ITERATIONS = 1e-16, 10**8


class Certified(NamedTuple):
    w: np.ndarray
    final: Checkpoint
    status: Status


def certified_answer(launcher: Launcher, protocol: Protocol, budget: Budget) -> Certified:
    """Give the last answer and its score. Whatever the solver raises is raised here."""
    if launcher.needs_warm_starts and not launcher.plugin.restart:
        return _point_by_point(launcher, protocol, budget)
    launcher, *_ = launcher.for_each_method().values()
    target = Target(protocol.tol, protocol.gap)
    scoring = scoring_for(launcher.built.instance.scorer, target, Bound())
    if launcher.plugin.restart:
        return _by_restarts(launcher, scoring, protocol.tol, budget.time)
    trace: list[Checkpoint] = []
    with launcher.run(budget.time, {}) as run:
        status = run_steps(run, scoring, StepLimits(budget.steps, protocol.spacing), trace.append)
        # The run may have gone a little past the checkpoint at which it ended.
        is_scored = trace[-1].steps == run.count
        final = trace[-1] if is_scored else scoring.score(run.answer, run.count, run.clock.reading)
        if not is_scored:
            status = scoring.ending(final, budget.time) or Status.FINISHED
        return Certified(scoring.checked(run.answer).w.copy(), final, status)


def _by_restarts(launcher: Launcher, scoring: Scoring, tol: float, seconds: float) -> Certified:
    spent = Seconds(0.0, 0.0)
    for setting in _settings(launcher.plugin.restart, tol):
        with launcher.run(seconds - spent.time, setting) as run, run.clock.running():
            run.advance(seconds=run.clock.limit)
            w = scoring.checked(run.answer).w.copy()
        spent = Seconds(spent.time + run.clock.time, spent.cpu_time + run.clock.cpu_time)
        final = scoring.score(run.answer, 1, spent)
        if status := scoring.ending(final, seconds):
            break
    return Certified(w, final, status or Status.FINISHED)


def _settings(parameter: str | None, tol: float) -> Iterator[dict[str, Any]]:
    if parameter == "tol":
        while tol > _LEAST_TOL:
            yield {"tol": tol}
            tol /= _TIGHTENING
        yield {"tol": _LEAST_TOL}
    else:
        iterations = _TIGHTENING
        while iterations <= _MOST_ITERATIONS:
            yield {"max_iter": iterations}
            iterations *= _TIGHTENING


def _point_by_point(launcher: Launcher, protocol: Protocol, budget: Budget) -> Certified:
    """After a timeout or a divergence, the remaining points have no answer, and are NaN."""
    rows = np.full(launcher.built.instance.scorer.shape, np.nan)
    finals, status, spent = [Checkpoint()] * len(rows), Status.SOLVED, 0.0
    for index in range(len(rows)):
        point = launcher.at_point(index, rows[index - 1] if index else None)
        found = certified_answer(point, protocol, replace(budget, time=budget.time - spent))
        rows[index], finals[index], spent = found.w, found.final, spent + found.final.time
        status = status if found.status is Status.SOLVED else found.status
        if not status.is_complete:
            break
    steps = sum(final.steps for final in finals)
    return Certified(rows, joined(finals, steps, Seconds(spent, np.nan)), status)
