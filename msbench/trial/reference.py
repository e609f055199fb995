"""Find an instance's certified lower bound, off the clock, with the problem's reference solver."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from msbench.config.settings import Stop
from msbench.plugins.contract import ConvexScorer
from msbench.trial.clock import Clock
from msbench.trial.judge import Bound, Judge
from msbench.trial.outcome import Checkpoint
from msbench.trial.stepping import run_steps

#: The reference gets `stop.time`, but at least this many seconds.
MIN_SECONDS = 10.0
#: float64 certificates seldom get closer than this, whatever the solver.
_ATTAINABLE = 1e-11


class _Stalled(Exception):
    """The reference's gap has long stopped falling."""


def find_bound(steps: Iterator[Any], scorer: ConvexScorer, stop: Stop, clock: Clock) -> Bound:
    """Run the reference until its own gap is a hundredth of the target."""
    judge = Judge(scorer, replace(stop, tol=stop.tol / 100, gap=None), Bound())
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
        run_steps(steps, judge, clock, None, record)
    return Bound(lower, tight=best.error <= max(stop.tol / 10, _ATTAINABLE))
