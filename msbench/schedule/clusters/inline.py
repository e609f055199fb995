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


class OneThread(Watch):
    """Holds numerical libraries to one thread, until `cleanup` closes."""

    def __init__(self, cleanup: ExitStack) -> None:
        super().__init__()
        self._cleanup = cleanup

    def libraries_loaded(self) -> None:
        self._cleanup.enter_context(threadpool_limits(1))


def run_inline(trials: list[Trial]) -> Iterator[Update]:
    """Yield each trial as it finishes, and leave the caller's global state as it was."""
    with ExitStack() as cleanup:
        cleanup.callback(random.setstate, random.getstate())
        cleanup.callback(np.random.set_state, np.random.get_state())
        watch = OneThread(cleanup)
        watch.libraries_loaded()
        runner = Runner(watch)
        for trial in trials:
            yield Update([Finished(trial, runner.run(trial), describe_machine())])
