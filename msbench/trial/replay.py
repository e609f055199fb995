"""Time a short run again, without scoring it on the way.

The scorer reads its own copy of the data, which pushes the solver's out of the processor's caches.
A solver that yields would pay to refill them after each checkpoint, and a black box would not.
"""

import math
from itertools import islice

from msbench.trial.judge import Judge
from msbench.trial.outcome import Checkpoint
from msbench.trial.run import Run

#: Less data than this stays in a core's own cache, beside the scorer's copy.
_LEAST_BYTES = 500_000
#: A refill takes about half a millisecond at most, which this many seconds of solving dwarf.
_LONG_STRETCH = 0.01


def is_needed(run: Run, trace: list[Checkpoint]) -> bool:
    """Whether the scoring of this run may have slowed it by more than a few percent."""
    return run.size >= _LEAST_BYTES and trace[-1].time < _LONG_STRETCH * (len(trace) - 1)


def retimed(trace: list[Checkpoint], run: Run, judge: Judge) -> list[Checkpoint]:
    """The trace with the times of this fresh run, or as it is unless that ends with its answer."""
    clock, taken, result = run.clock, 0, []
    with clock.running():
        for checkpoint in trace:
            skipped = checkpoint.steps - taken - 1
            answer, taken = next(islice(run.steps, skipped, None), None), checkpoint.steps
            clock.stop()
            if answer is None or clock.time > clock.limit:
                return trace
            result.append(checkpoint._replace(time=clock.time, cpu_time=clock.cpu_time))
            clock.start()
    objective = judge.score(answer, taken, clock.time, clock.cpu_time).objective
    return result if math.isclose(objective, trace[-1].objective, rel_tol=1e-12) else trace
