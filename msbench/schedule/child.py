"""The supervised process in which solvers run: `python -m msbench.schedule.child FD FD FD FD`."""

import faulthandler
import fcntl
import gc
import os
import signal
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from time import monotonic, process_time, sleep

import psutil
from numba.core import event

from msbench.errors import InputError
from msbench.plugins import numba_cache, registry, snapshot
from msbench.schedule import channels
from msbench.trial.outcome import Checkpoint, Outcome
from msbench.trial.runner import Runner
from msbench.trial.watch import HARNESS_LIMIT, Phase, Watch

#: A solver that overruns its time gets this long to reach its next `yield`.
_GRACE = 1.0


class SharedWatch(Watch, event.Listener):
    """Reports through the pulse and the journal."""

    def __init__(self, pulse: int, journal: int, connection: Connection) -> None:
        super().__init__()
        self._pulse, self._journal = channels.map_pulse(pulse), journal
        self._connection = connection
        self._process = psutil.Process()
        event.register("numba:compile", self)

    def on_start(self, _: object) -> None:
        self._pulse[channels.COMPILING] += 1

    def on_end(self, _: object) -> None:
        self._pulse[channels.COMPILING] -= 1

    def begin(self, phase: Phase) -> None:
        super().begin(phase)
        self.solver_rests()
        self._pulse[channels.BASELINE] = self._process.memory_info().rss
        self._pulse[channels.PHASE] = phase

    def solver_runs(self, spent: float, limit: float) -> None:
        origin = self._pulse[channels.CLOCK_ORIGIN] = monotonic() - spent
        self._pulse[channels.DEADLINE] = origin + limit + _GRACE

    def solver_rests(self) -> None:
        self._pulse[channels.DEADLINE] = monotonic() + HARNESS_LIMIT
        self._pulse[channels.CLOCK_ORIGIN] = 0

    def record(self, checkpoint: Checkpoint) -> None:
        channels.append(self._journal, checkpoint)

    def built(self, bounds: dict) -> None:
        self._connection.send((bounds, False))

    def secure(self, outcome: Outcome) -> None:
        channels.append(self._journal, outcome)

    def forget(self) -> None:
        os.ftruncate(self._journal, 0)

    def libraries_loaded(self) -> None:
        # Otherwise a collection on some solver's clock would walk every imported object.
        gc.collect()
        gc.freeze()


def _die_with_supervisor(lifeline: int) -> None:
    """Have the kernel kill this process group when the pipe closes, even in a compiled loop."""
    if sys.platform == "linux":
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _is_busy() -> bool:
    """Whether the solver left a thread at work, which would slow the next trial."""
    if threading.active_count() == 1:
        return False
    before = process_time()
    sleep(0.02)
    return process_time() - before > 0.002


def main(socket: int, lifeline: int, pulse: int, journal: int) -> None:
    _die_with_supervisor(lifeline)
    faulthandler.enable()
    os.set_inheritable(socket, False)
    numba_cache.activate()

    connection = Connection(socket)
    with suppress(EOFError, ConnectionError):
        context = connection.recv()
        sys.path[:] = context.path or sys.path
        snapshot.install(context.files)
        registry.PICKLES.update(context.pickles)
        runner = Runner(SharedWatch(pulse, journal, connection), context.shelf)
        while True:
            order = connection.recv()
            try:
                connection.send((runner.run(*order), _is_busy()))
            except InputError as error:
                connection.send((error, False))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
