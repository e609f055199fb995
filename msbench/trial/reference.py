"""Find an instance's certified lower bound, off the clock, with the problem's reference solvers."""

import math
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from msbench.model.measurement import Checkpoint
from msbench.model.trial import Trial
from msbench.plugins.contract import Answer, Bracket, ConvexScorer, PathScorer, Scorer
from msbench.trial.checkpoints import StepLimits, run_steps
from msbench.trial.failures import PLUGIN_ERRORS
from msbench.trial.launcher import Launcher
from msbench.trial.monitor import BoundRequest
from msbench.trial.runs import Run
from msbench.trial.scoring import Bound, ConvexScoring, Target, checked, rows_of
from msbench.trial.strategies import strategy_for

#: The reference gets `stop.time`, but at least this many seconds.
_MIN_SECONDS = 10.0
#: A reference aims at this fraction of `stop.tol`.
_AIM = 0.01
#: float64 certificates seldom get closer than this, whatever the solver.
_ATTAINABLE = 1e-11
#: A reference that needs this many steps has its answer refined, and again at four times as many.
_FIRST_REFINEMENT = 250
_STEP_LIMITS = StepLimits(most=None, spacing=0.0625)


class _Ended(Exception):
    """The reference's gap is small enough, or has long stopped falling."""


def bound_of(trial: Trial, launcher: Launcher, crashed: Collection[int]) -> Bound:
    """Give the best bound of the reference solvers, which try in turn until one is tight.

    On a path, those that take all of it come first. The instance keeps the bound. `crashed` has the
    indices of those that have killed a process on this instance, and are left out.
    """
    built, references = launcher.built, trial.calls.problem.references
    seconds = max(trial.budget.time, _MIN_SECONDS)
    reference_ids = tuple(call.id for call in references)
    request = BoundRequest(trial.protocol.tol, seconds, reference_ids, built.drawn_with)
    if request not in built.bounds:
        bound = Bound()
        launchers, tried = [replace(launcher, solver=call, seed=0) for call in references], 0
        for index in sorted(range(len(launchers)), key=lambda k: _goes_by_points(launchers[k])):
            if index not in crashed:
                launcher.monitor.reference_starts(index)
                bound = _improved(bound, launchers[index], request)
            tried = max(tried, index + 1)
            bound = replace(bound, references_tried=tried)
            if bound.tight:
                break
        built.bounds[request] = bound
    return built.bounds[request]


def _goes_by_points(reference: Launcher) -> bool:
    with suppress(*PLUGIN_ERRORS):
        return reference.needs_warm_starts
    return True


def _improved(known: Bound, reference: Launcher, request: BoundRequest) -> Bound:
    """Let one reference try. If it fails, that costs tightness, but never the trial."""
    scorer = reference.built.instance.scorer
    if not isinstance(scorer, PathScorer):
        [bound] = _searched(reference, request, [scorer], [known])
        return bound
    of_points = [known.at(index) for index in range(len(scorer.points))]
    bounds = _searched(reference, request, scorer.points, of_points)
    return Bound(tight=all(bound.tight for bound in bounds), points=tuple(bounds))


def _searched(
    reference: Launcher, request: BoundRequest, scorers: Sequence[Scorer], known: list[Bound]
) -> list[Bound]:
    """Give each point's bound. What was found before a failure stands."""
    searches: list[_Search] = []
    with suppress(*PLUGIN_ERRORS):
        first_method, *_ = reference.for_each_method().values()
        searches = [_Search(s, request.tol, b) for s, b in zip(scorers, known, strict=True)]
        began = time.perf_counter()
        for setting in strategy_for(first_method).reference_settings(request.tol * _AIM):
            seconds = request.seconds - (time.perf_counter() - began)
            if seconds > 0 and not all(search.bound.tight for search in searches):
                _run_reference(first_method, setting, searches, seconds)
    return [search.bound for search in searches] or known


def _run_reference(
    reference: Launcher, setting: Mapping[str, Any], searches: list["_Search"], seconds: float
) -> None:
    """Show a reference's answers to the search of a problem, or to that of each point of a path."""
    scorer = reference.built.instance.scorer
    if not isinstance(scorer, PathScorer):
        with reference.run(seconds, setting) as run:
            searches[0].follow(run)
    elif reference.needs_warm_starts:
        start = None
        for index, search in enumerate(searches):
            if seconds > 0 and not search.bound.tight:
                with reference.at_point(index, start).run(seconds, setting) as run:
                    search.follow(run)
                    start, seconds = search.latest_point, seconds - run.clock.time
    else:
        with reference.run(seconds, setting) as run, run.clock.running():
            run.advance(seconds=seconds)
        answer = checked(run.answer, scorer.shape)
        if np.isfinite(answer.w).all():
            rows = rows_of(answer)
            for search, row, found in zip(searches, rows, scorer.brackets(rows, True), strict=True):
                search.take(row, found)


class _Search:
    """Follows a reference until the optimum is known to a hundredth of the target."""

    def __init__(self, scorer: Scorer, tol: float, known: Bound) -> None:
        assert isinstance(scorer, ConvexScorer)
        #: The best that was known when the last reference ended.
        self.bound = known
        self._tol, self._aim = tol, tol * _AIM
        self._scoring = ConvexScoring(scorer, Target(self._aim), known, refines=False)
        self._evidence = self._scoring.evidence
        self._least_gap, self._last_progress = math.inf, 0
        self._next_refinement = _FIRST_REFINEMENT

    @property
    def latest_point(self) -> np.ndarray | None:
        latest = self._scoring.latest
        return None if latest is None else latest.w.copy()

    def follow(self, run: Run) -> None:
        self._least_gap, self._last_progress = math.inf, 0
        with suppress(_Ended):
            run_steps(run, self._scoring, _STEP_LIMITS, self._see)
        self._conclude()

    def take(self, answer: Answer, found: Bracket) -> None:
        """Take the only answer that a reference gives, with its bound and its objective."""
        if math.isfinite(found.upper):
            self._scoring.with_error(answer, Checkpoint(objective=found.upper), found.lower)
        self._conclude()

    def _conclude(self) -> None:
        if self._uncertainty() > self._tol / 10:
            self._refine()
        is_tight = self._uncertainty() <= max(self._tol / 10, _ATTAINABLE)
        self.bound = Bound(self._evidence.optimum, is_tight)

    def _see(self, checkpoint: Checkpoint) -> None:
        steps = checkpoint.steps
        if steps >= self._next_refinement and self._uncertainty() > max(self._aim, _ATTAINABLE):
            self._next_refinement *= 4
            self._refine()
        # The gap, unlike the error, is finite while the lower bound is still zero.
        gap = abs(self._evidence.optimum.upper - self._evidence.optimum.lower)
        if gap < 0.99 * self._least_gap:
            self._least_gap, self._last_progress = gap, steps
        uncertainty = self._uncertainty()
        factor, extra = (1.5, 5) if uncertainty < _ATTAINABLE else (10, 1000)
        if uncertainty <= self._aim or steps > factor * self._last_progress + extra:
            raise _Ended

    def _uncertainty(self) -> float:
        """Give the error of the best point that is known."""
        return self._evidence.error(self._evidence.optimum.upper)

    def _refine(self) -> None:
        if self._scoring.latest is not None:
            self._evidence.refine(self._scoring.latest)
