"""Time a short run again, without scoring it on the way.

The scorer reads its own copy of the data, which pushes the solver's out of the processor's caches.
A solver that yields would pay to refill them after each checkpoint, and a black box would not.
"""

import math
from dataclasses import replace

from msbench.model.measurement import Measurement, Seconds
from msbench.trial.runs import Run
from msbench.trial.scoring import Scoring

#: Less data than this stays in a core's own cache, beside the scorer's copy.
_LEAST_BYTES = 500_000
#: A refill takes about half a millisecond at most, which this many seconds of solving dwarf.
_LONG_STRETCH = 0.01
#: Refills explain no more than this gain. A run that is faster still has remembered something.
_LEAST_SHARE = 0.4


def is_needed(scored: Measurement, data_bytes: int) -> bool:
    """Whether the scoring of this run may have slowed it by more than a few percent."""
    trace = scored.trace
    is_short = trace[-1].time < _LONG_STRETCH * (len(trace) - 1)
    return scored.status.is_complete and data_bytes >= _LEAST_BYTES and is_short


def retimed(scored: Measurement, run: Run, scoring: Scoring) -> Measurement | None:
    """Give the measurement the times of this fresh run, or None unless that has the same answer."""
    clock, trace = run.clock, []
    with clock.running():
        for checkpoint in scored.trace:
            run.advance(checkpoint.steps)
            if run.count != checkpoint.steps or clock.time > clock.limit:
                return None
            trace.append(checkpoint._replace(time=clock.time, cpu_time=clock.cpu_time))
    before, after = scored.trace[-1], trace[-1]
    objective = scoring.score(run.answer, run.count, clock.reading).objective
    if not math.isclose(objective, before.objective, rel_tol=1e-12):
        return None
    if after.time < _LEAST_SHARE * before.time and not scored.disturbed:
        return None
    ended_at = scored.ended_at
    if ended_at is not None:  # What the solver spent after its last answer stays.
        ended_at = Seconds(
            ended_at.time + after.time - before.time,
            ended_at.cpu_time + after.cpu_time - before.cpu_time,
        )
    time_needed = max(scored.time_needed, clock.time)
    return replace(
        scored,
        trace=tuple(trace),
        ended_at=ended_at,
        time_needed=time_needed,
        disturbed=clock.disturbed,
    )
