"""`cluster=inline`: trials in this process, for debuggers. Nothing can stop a solver mid-step."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack

from threadpoolctl import threadpool_limits

from msbench.identity.libraries import refuse_replaced_imports
from msbench.identity.machine import this_machine
from msbench.model.measurement import Measurement
from msbench.model.trial import Trial
from msbench.plugins.registry import Registry
from msbench.schedule.updates import Finished, Update
from msbench.trial.attempts import Attempts
from msbench.trial.failed_instances import FailedInstances
from msbench.trial.loader import global_generators_kept
from msbench.trial.monitor import Monitor
from msbench.trial.runner import Runner


class ThreadLimiter(Monitor):
    """Holds numerical libraries to a number of threads, until `cleanup` closes."""

    def __init__(self, cleanup: ExitStack, threads: int) -> None:
        super().__init__()
        self._cleanup, self._threads = cleanup, threads

    def libraries_loaded(self) -> None:
        self._cleanup.enter_context(threadpool_limits(self._threads))


def run_inline(
    trials: list[Trial], threads: int, registry: Registry, is_wanted: Callable[[Trial], bool]
) -> Iterator[Update]:
    """Yield each trial as it finishes, and leave the caller's global state as it was."""
    refuse_replaced_imports()
    with ExitStack() as cleanup:
        cleanup.enter_context(global_generators_kept())
        monitor = ThreadLimiter(cleanup, threads)
        monitor.libraries_loaded()
        runner = Runner(monitor, registry.pickles)
        cleanup.enter_context(monitor.interference.hearing_suspensions())
        failed = FailedInstances()
        for trial in filter(is_wanted, trials):
            measurement = failed.find(trial) or measure(runner, trial)
            failed.note(trial, measurement)
            yield Update([Finished(trial, measurement, this_machine())])


def measure(runner: Runner, trial: Trial) -> Measurement:
    """Run a trial in this process, and again if the machine disturbed it."""
    attempts = Attempts()
    while True:
        if settled := attempts.settle(runner.run(trial)):
            return settled
