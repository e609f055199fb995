"""Advance a solver step by step, and score it at checkpoints with the clock stopped.

Checkpoints follow the step count, so that a rerun ends on the same step with the same numbers.
Where steps grow slower on the way, the clock adds checkpoints between those.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from msbench.model.measurement import Checkpoint
from msbench.model.status import Status
from msbench.trial import observing
from msbench.trial.observing import Observer
from msbench.trial.runs import Run
from msbench.trial.scoring import BadAnswer, Scoring

#: A checkpoint comes after at most this fraction more time.
_TIME_GROWTH = 0.07
#: One that the clock added counts only if the run goes on for this fraction more without a regular
#: one, so that a single stall changes no result.
_CONFIRMATION = 0.03
#: Seconds that are added to both, since shorter times are mostly noise.
_JITTER = 1e-3


class StepLimits(NamedTuple):
    """The keys `stop.steps` and `stop.spacing`."""

    most: int | None
    spacing: float


def run_steps(
    run: Run,
    scoring: Scoring,
    limits: StepLimits,
    record: Callable[[Checkpoint], None],
    observer: Observer | None = None,
) -> Status:
    """Take the steps of a run until it reaches the target, ends, or spends a budget."""
    clock, last_recorded = run.clock, 0
    next_step, next_time = 1, math.inf
    tentative: Checkpoint | None = None

    def advance() -> bool:
        if observer is None:
            return run.advance(next_step, next_time)
        return observing.advance(run, observer, scoring, next_step, next_time)

    def score() -> Checkpoint:
        checkpoint = scoring.score(run.answer, run.count, clock.reading)
        return checkpoint.with_metrics(queries) if (queries := run.queries()) else checkpoint

    def conclude(checkpoint: Checkpoint) -> Status | None:
        nonlocal last_recorded
        last_recorded = checkpoint.steps
        record(checkpoint)
        return scoring.ending(checkpoint, clock.limit)

    with clock.running():
        while advance():
            now, count = clock.time, run.count
            is_regular = count >= next_step or now > clock.limit
            is_confirmed = tentative is not None and now >= next_time
            if tentative and is_confirmed and (status := conclude(tentative)):
                return status
            tentative = None

            checkpoint = score()
            if is_regular or is_confirmed:
                if status := conclude(checkpoint):
                    return status
                if count == limits.most:
                    return Status.FINISHED
                next_time = now * (1 + _TIME_GROWTH) + _JITTER
            else:
                tentative, next_time = checkpoint, now * (1 + _CONFIRMATION) + _JITTER
            if is_regular:
                next_step = min(count + max(1, int(count * limits.spacing)), limits.most or 2**62)
            next_time = min(next_time, clock.limit)

    if run.count == 0:
        raise BadAnswer("the solver neither yielded nor returned an answer")
    if last_recorded == run.count:
        return Status.FINISHED
    return conclude(score()) or Status.FINISHED
