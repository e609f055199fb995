"""`cluster=inline`: trials in this process, for debuggers. Nothing can stop a solver mid-step."""

import random
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np
from threadpoolctl import threadpool_limits

from msbench.plan.trials import Trial
from msbench.schedule.provenance import describe_machine
from msbench.schedule.updates import Finished, Update
from msbench.trial.runner import Runner
from msbench.trial.watch import Watch


class Threads(Watch):
    """Holds numerical libraries to a number of threads, until `cleanup` closes."""

    def __init__(self, cleanup: ExitStack, threads: int) -> None:
        super().__init__()
        self._cleanup, self._threads = cleanup, threads

    def libraries_loaded(self) -> None:
        self._cleanup.enter_context(threadpool_limits(self._threads))


def run_inline(trials: list[Trial], threads: int) -> Iterator[Update]:
    """Yield each trial as it finishes, and leave the caller's global state as it was."""
    with ExitStack() as cleanup:
        cleanup.callback(random.setstate, random.getstate())
        cleanup.callback(np.random.set_state, np.random.get_state())
        watch = Threads(cleanup, threads)
        watch.libraries_loaded()
        runner = Runner(watch)
        for trial in trials:
            yield Update([Finished(trial, runner.run(trial), describe_machine())])
