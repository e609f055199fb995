"""Find an instance's certified lower bound, off the clock, with the problem's reference solvers."""

import math
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from msbench.model.measurement import Checkpoint
from msbench.model.trial import Trial
from msbench.plugins.contract import ConvexScorer
from msbench.trial.checkpoints import StepLimits, run_steps
from msbench.trial.failures import PLUGIN_ERRORS
from msbench.trial.launcher import Launcher
from msbench.trial.monitor import BoundRequest
from msbench.trial.runs import Run
from msbench.trial.scoring import Bound, ConvexScoring, Target
from msbench.trial.strategies import strategy_for

#: The reference gets `stop.time`, but at least this many seconds.
_MIN_SECONDS = 10.0
#: float64 certificates seldom get closer than this, whatever the solver.
_ATTAINABLE = 1e-11
#: A reference that needs this many steps has its answer refined, and again at four times as many.
_FIRST_REFINEMENT = 250
_STEP_LIMITS = StepLimits(most=None, spacing=0.0625)


class _Ended(Exception):
    """The reference's gap is small enough, or has long stopped falling."""


def bound_of(
    trial: Trial, launcher: Launcher, scorer: ConvexScorer, crashed: Collection[int]
) -> Bound:
    """Give the best bound of the reference solvers, which try in turn until one is tight.

    The instance keeps it. `crashed` has the indices of those that have killed a process on this
    instance, and are left out.
    """
    built, references = launcher.built, trial.calls.problem.references
    seconds = max(trial.budget.time, _MIN_SECONDS)
    reference_ids = tuple(call.id for call in references)
    request = BoundRequest(trial.protocol.tol, seconds, reference_ids, built.drawn_with)
    if request not in built.bounds:
        bound = Bound()
        for index, call in enumerate(references):
            if index not in crashed:
                launcher.monitor.reference_starts(index)
                bound = _improved(bound, replace(launcher, solver=call, seed=0), scorer, request)
            bound = replace(bound, references_tried=index + 1)
            if bound.tight:
                break
        built.bounds[request] = bound
    return built.bounds[request]


def _improved(
    known: Bound, reference: Launcher, scorer: ConvexScorer, request: BoundRequest
) -> Bound:
    """Let one reference try. If it fails, that costs tightness, but never the trial."""
    setting = strategy_for(reference.plugin).reference_setting()
    with suppress(*PLUGIN_ERRORS):
        first_method, *_ = reference.for_each_method().values()
        with first_method.run(request.seconds, setting) as run:
            known = _Search(scorer, request.tol, known).follow(run)
    return known


class _Search:
    """Follows a reference until the optimum is known to a hundredth of the target."""

    def __init__(self, scorer: ConvexScorer, tol: float, known: Bound) -> None:
        self._tol, self._aim = tol, tol / 100
        self._scoring = ConvexScoring(scorer, Target(self._aim), known, refines=False)
        self._evidence = self._scoring.evidence
        self._least_gap, self._last_progress = math.inf, 0
        self._next_refinement = _FIRST_REFINEMENT

    def follow(self, run: Run) -> Bound:
        with suppress(_Ended):
            run_steps(run, self._scoring, _STEP_LIMITS, self._see)
        if self._uncertainty() > self._tol / 10:
            self._refine()
        is_tight = self._uncertainty() <= max(self._tol / 10, _ATTAINABLE)
        return Bound(self._evidence.optimum, is_tight)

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
