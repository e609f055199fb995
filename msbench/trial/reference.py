"""Find an instance's certified lower bound, off the clock, with the problem's reference solver."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from msbench.config.settings import Stop
from msbench.plugins.contract import TIGHT, Scorer
from msbench.trial.clock import Clock
from msbench.trial.judge import Bound, Judge
from msbench.trial.outcome import Checkpoint
from msbench.trial.run import Launcher
from msbench.trial.stepping import run_steps
from msbench.trial.watch import Phase

#: The reference gets `stop.time`, but at least this many seconds.
_MIN_SECONDS = 10.0
#: float64 certificates seldom get closer than this, whatever the solver.
_ATTAINABLE = 1e-11


class _Stalled(Exception):
    """The reference's gap has long stopped falling."""


def bound_of(references: list[Launcher], stop: Stop) -> Bound:
    """The best bound of these solvers, tried in turn until one is tight. The instance keeps it."""
    if not references:
        return Bound()
    prepared, seconds = references[0].prepared, max(stop.time, _MIN_SECONDS)
    if (stop.tol, seconds) not in prepared.bounds:
        bound = Bound()
        for launcher in references:
            launcher.watch.begin(Phase.REFERENCE)
            # A reference that fails costs tightness, which the row says, but never the trial.
            with suppress(Exception), launcher.run(seconds, TIGHT.get(launcher.restart)) as run:
                found = _certify(run.steps, prepared.instance.scorer, stop, run.clock)
                bound = Bound(max(bound.value, found.value), found.tight)
            if bound.tight:
                break
        prepared.bounds[stop.tol, seconds] = bound
    return prepared.bounds[stop.tol, seconds]


def _certify(steps: Iterator[Any], scorer: Scorer, stop: Stop, clock: Clock) -> Bound:
    """Run the reference until its own gap is a hundredth of the target."""
    aim = replace(stop, tol=stop.tol / 100, gap=None, steps=None, spacing=0.0625)
    judge = Judge(scorer, aim, Bound())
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
        run_steps(steps, judge, clock, aim, record)
    return Bound(lower, tight=best.error <= max(stop.tol / 10, _ATTAINABLE))
