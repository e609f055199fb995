"""The process in which one solver's trials run."""

import ctypes
import faulthandler
import gc
import os
import pickle
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from time import monotonic, process_time, sleep

import psutil
from numba.core import event
from threadpoolctl import ThreadpoolController

from msbench.errors import InputError
from msbench.model.measurement import Checkpoint, Measurement, Restart
from msbench.sandbox import channels, lifeline
from msbench.sandbox.channels import SIGNALS_FROM_OUTSIDE, Descriptors, InstanceBuilt, TrialEnded
from msbench.sandbox.context import Context
from msbench.trial import memory
from msbench.trial.interference import seconds_waited
from msbench.trial.monitor import COMPILATION_LIMIT, Bounds, Monitor, Phase
from msbench.trial.runner import Runner

#: A solver that overruns its time gets this many seconds to reach its next `yield`.
_GRACE = 1.0
_PR_SET_CHILD_SUBREAPER = 36


def main(context: Context, descriptors: Descriptors) -> None:
    """Run the trials that the supervisor sends, until it closes the connection."""
    os.setsid()
    lifeline.die_when_closed(descriptors.lifeline)
    if sys.platform == "linux":  # A process that a solver detaches stays this one's descendant.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    faulthandler.enable()

    connection = Connection(descriptors.socket)
    monitor = _ReportingMonitor(descriptors, connection, context.threads)
    runner = Runner(monitor, context.pickles, context.data_folder)
    with suppress(EOFError, ConnectionError), monitor.interference.hearing_suspensions():
        for request in channels.received_trials(connection):
            if request is None:
                runner.instances.drop_instance()
                monitor.falls_idle(holds_large_instance=False)
                connection.send(None)
                continue
            for stream in (1, 2):  # The last trial may have pointed them elsewhere.
                os.dup2(descriptors.output, stream)
            reply: TrialEnded | InputError
            try:
                measurement = runner.run(*request)
            except InputError as error:
                reply = error
            else:
                monitor.falls_idle(runner.instances.holds_large_instance)
                has_strays = monitor.subprocesses.pids() - runner.guests.pids
                is_clean = not has_strays and not _has_a_busy_thread()
                reply = TrialEnded(measurement, is_clean)
            monitor.forget_kept()
            connection.send_bytes(pickle.dumps(reply))


class _ReportingMonitor(Monitor, event.Listener):
    """Passes a trial's events to the supervisor."""

    def __init__(self, descriptors: Descriptors, connection: Connection, threads: int) -> None:
        super().__init__()
        self._state, self._journal = channels.map_state(descriptors.state), descriptors.journal
        self._connection, self._threads = connection, threads
        # With more than one thread, the scorer's BLAS starts threads of its own.
        self.has_only_the_solvers_threads = threads == 1
        self._thread_pools: list = []
        event.register("numba:compile", self)

    def on_start(self, _: object) -> None:
        self._state.compiling += 1

    def on_end(self, _: object) -> None:
        self._state.compiling -= 1

    def begin(self, phase: Phase) -> None:
        super().begin(phase)
        self.clock_stops()
        self._state.baseline = memory.resident() + self.subprocesses.memory()
        self._state.waited = seconds_waited()
        self._state.phase = phase

    def reference_starts(self, index: int) -> None:
        self._state.reference = index
        super().reference_starts(index)

    def clock_starts(self, spent: float, limit: float) -> None:
        origin = self._state.clock_origin = monotonic() - spent
        self._state.deadline = origin + limit + _GRACE

    def clock_stops(self) -> None:
        self._state.deadline = monotonic() + self._state.harness_limit
        self._state.clock_origin = 0

    def compilation_starts(self) -> None:
        self._state.deadline = monotonic() + COMPILATION_LIMIT

    def instance_built(self, bounds: Bounds) -> None:
        self._reset_thread_limits()  # A reference solver may have changed them.
        self._connection.send(InstanceBuilt(bounds))

    def keep_checkpoint(self, checkpoint: Checkpoint) -> None:
        channels.append(self._journal, checkpoint)

    def keep_measurement(self, measurement: Measurement) -> None:
        channels.append(self._journal, measurement)

    def keep_restart(self, restart: Restart) -> None:
        channels.append(self._journal, restart)

    def forget_kept(self) -> None:
        os.ftruncate(self._journal, 0)

    def guest_died(self, exit_status: int) -> None:
        if -exit_status in SIGNALS_FROM_OUTSIDE:  # The supervisor then tries the trial again.
            os.kill(os.getpid(), -exit_status)

    def libraries_loaded(self) -> None:
        # Otherwise a collection on some solver's clock would walk every imported object.
        gc.collect()
        gc.freeze()
        self._thread_pools = ThreadpoolController().lib_controllers

    def falls_idle(self, holds_large_instance: bool) -> None:
        self._reset_thread_limits()
        self._state.holds_large_instance = holds_large_instance
        self._state.resident = memory.resident() + self.subprocesses.memory()
        self._state.threads = _count_threads() + len(self.subprocesses.pids())

    def _reset_thread_limits(self) -> None:
        for pool in self._thread_pools:
            if pool.num_threads != self._threads:
                pool.set_num_threads(self._threads)


def _count_threads() -> int:
    """Count this process's threads, those of compiled libraries too."""
    if sys.platform == "linux":
        return os.stat("/proc/self/task").st_nlink - 2  # It has a folder for each.
    return psutil.Process().num_threads()


def _has_a_busy_thread() -> bool:
    """Whether the solver left a thread at work, which would slow its next trial."""
    if threading.active_count() == 1:
        return False
    before = process_time()
    sleep(0.02)
    return process_time() - before > 0.002
