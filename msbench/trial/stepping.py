"""Run a solver step by step, and score it at checkpoints with the clock stopped.

Checkpoints follow the step count, so that a rerun ends on the same step with the same numbers.
Where steps grow slower on the way, the clock adds checkpoints between those.
"""

import math
from collections.abc import Callable, Iterator
from time import perf_counter
from typing import Any

from msbench.config.settings import Stop
from msbench.trial.clock import Clock
from msbench.trial.judge import BadAnswer, Judge
from msbench.trial.outcome import Checkpoint, Status

#: A checkpoint comes after at most this fraction more time. One that the clock added counts only
#: if the run goes on for `_CONFIRMATION` more without a regular one: one stall changes no result.
_TIME_GROWTH, _CONFIRMATION = 0.07, 0.03
_JITTER = 1e-3
_NOTHING = object()


def observed(steps: Iterator[Any], observer: Any, judge: Judge, clock: Clock) -> Iterator[Any]:
    """The same steps, each of which the observer sees with the clock stopped."""
    for answer in steps:
        clock.stop()
        observer.see(judge.checked(answer))
        clock.start()
        yield answer


def verdict(judge: Judge, checkpoint: Checkpoint, time_limit: float) -> Status | None:
    """How a run ends at this checkpoint, if it does."""
    if not math.isfinite(checkpoint.objective):
        return "diverged"
    if checkpoint.time > time_limit:
        return "timeout"
    return "solved" if judge.reached(checkpoint) else None


def run_steps(
    steps: Iterator[Any],
    judge: Judge,
    clock: Clock,
    stop: Stop,
    record: Callable[[Checkpoint], None],
) -> Status:
    """Advance a solver until it reaches the target, ends, or spends a budget."""
    count, next_step, next_time = 0, 1, math.inf
    answer: Any = _NOTHING
    recorded = 0
    tentative: Checkpoint | None = None

    def conclude(checkpoint: Checkpoint) -> Status | None:
        nonlocal recorded
        recorded = checkpoint.steps
        record(checkpoint)
        return verdict(judge, checkpoint, clock.limit)

    with clock.running():
        for answer in steps:
            count += 1
            if count < next_step and perf_counter() - clock.origin < next_time:
                continue
            clock.stop()
            now = clock.time
            regular = count >= next_step or now > clock.limit
            confirmed = tentative is not None and now >= next_time
            if tentative and confirmed and (status := conclude(tentative)):
                return status
            tentative = None

            checkpoint = judge.score(answer, count, now, clock.cpu_time)
            if regular or confirmed:
                if status := conclude(checkpoint) or ("finished" if count == stop.steps else None):
                    return status
                next_time = now * (1 + _TIME_GROWTH) + _JITTER
            else:
                tentative, next_time = checkpoint, now * (1 + _CONFIRMATION) + _JITTER
            if regular:
                next_step = min(count + max(1, int(count * stop.spacing)), stop.steps or 2**62)
            next_time = min(next_time, clock.limit)
            clock.start()

    if answer is _NOTHING:
        raise BadAnswer("the solver neither yielded nor returned an answer")
    if recorded == count:
        return "finished"
    return conclude(judge.score(answer, count, clock.time, clock.cpu_time)) or "finished"
