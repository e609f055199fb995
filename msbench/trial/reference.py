"""Find an instance's certified lower bound, off the clock, with the problem's reference solvers."""

import math
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from msbench.model.measurement import Checkpoint
from msbench.model.trial import Trial
from msbench.plugins.contract import Scorer
from msbench.trial.checkpoints import StepLimits, run_steps
from msbench.trial.failures import PLUGIN_ERRORS
from msbench.trial.launcher import Launcher, Run
from msbench.trial.monitor import BoundRequest
from msbench.trial.scoring import Bound, Scoring, Target
from msbench.trial.strategies import strategy_for

#: The reference gets `stop.time`, but at least this many seconds.
_MIN_SECONDS = 10.0
#: float64 certificates seldom get closer than this, whatever the solver.
_ATTAINABLE = 1e-11
_STEP_LIMITS = StepLimits(most=None, spacing=0.0625)


class _Stalled(Exception):
    """The reference's gap has long stopped falling."""


def bound_of(trial: Trial, launcher: Launcher, crashed: Collection[int]) -> Bound:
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
                bound = _improved(bound, replace(launcher, solver=call, seed=0), request)
            bound = replace(bound, references_tried=index + 1)
            if bound.tight:
                break
        built.bounds[request] = bound
    return built.bounds[request]


def _improved(bound: Bound, reference: Launcher, request: BoundRequest) -> Bound:
    """Let one reference try. If it fails, that costs tightness, but never the trial."""
    setting = strategy_for(reference.plugin).reference_setting()
    with suppress(*PLUGIN_ERRORS), reference.run(request.seconds, setting) as run:
        found = _certify(run, reference.built.instance.scorer, request.tol)
        bound = Bound(max(bound.value, found.value), found.tight)
    return bound


def _certify(run: Run, scorer: Scorer, tol: float) -> Bound:
    """Run the reference until its own gap is a hundredth of the target."""
    best = Checkpoint(lower_bound=-math.inf, error=math.inf)
    lower = -math.inf

    def record(checkpoint: Checkpoint) -> None:
        nonlocal best, lower
        lower = max(lower, checkpoint.lower_bound)
        if checkpoint.error < best.error:
            best = checkpoint
        factor, extra = (1.5, 5) if best.error < _ATTAINABLE else (10, 1000)
        if checkpoint.steps > factor * best.steps + extra:
            raise _Stalled

    with suppress(_Stalled):
        run_steps(run, run.steps, Scoring(scorer, Target(tol / 100), Bound()), _STEP_LIMITS, record)
    return Bound(lower, tight=best.error <= max(tol / 10, _ATTAINABLE))
