"""Start a child process, and hold the supervisor's ends of the channels to it."""

import fcntl
import os
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from time import monotonic
from typing import IO

import psutil

from msbench.plan.trials import Trial
from msbench.plugins.sources import Closure
from msbench.schedule import channels
from msbench.trial.watch import HARNESS_LIMIT, Phase

#: How many bytes from the end of a trial's output are stored.
OUTPUT_KEPT = 20_000
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS", "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS", "RAYON_NUM_THREADS",
)  # fmt: skip


@dataclass(frozen=True)
class Context:
    """What a child needs to run any trial of a sweep."""

    files: dict[str, Closure]
    pickles: dict[str, bytes]
    threads: int
    #: Names the results folder, and so the sweep's jobs.
    label: str
    #: These the worker chooses, unless it is the driver's own machine: the import path, the most
    #: memory that a child may hold if `stop.memory` is not set, and a folder for data sets.
    path: list[str] | None = None
    memory_share: int = 0
    shelf: str | None = None


def child_environment(threads: int) -> dict[str, str]:
    """The thread count, repeatable hashing, and none of the malloc tuning of Dask's nanny."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("MALLOC_")}
    # OpenBLAS's idle threads would spin on the cores that a solver's own threads need.
    fixed = {"PYTHONHASHSEED": "0", "PYTHONUNBUFFERED": "1", "OPENBLAS_THREAD_TIMEOUT": "16"}
    return inherited | fixed | dict.fromkeys(_THREAD_VARIABLES, str(threads))


class Child:
    """A running child, and the channels to it."""

    def __init__(self, context: Context) -> None:
        self._pulse_file, self.journal, self.output = _scratch(), _scratch(), _scratch()
        self._pulse_file.truncate(channels.PULSE_BYTES)
        self.pulse = channels.map_pulse(self._pulse_file.fileno())
        ours, theirs = socket.socketpair()
        lifeline, self._lifeline = os.pipe()
        shared = [theirs.fileno(), lifeline, self._pulse_file.fileno(), self.journal.fileno()]
        # Workers are daemonic, so multiprocessing would refuse to start a process here.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "msbench.schedule.child", *map(str, shared)],
            stdin=subprocess.DEVNULL,
            stdout=self.output,
            stderr=self.output,
            pass_fds=shared,
            env=child_environment(context.threads),
            start_new_session=True,
        )
        theirs.close()
        os.close(lifeline)
        self.connection = Connection(ours.detach())
        self._greeting: object = context
        self._watched = psutil.Process(self.process.pid)
        self._descendants: list[psutil.Process] = []
        self._next_census = 0.0

    def send(self, trial: Trial, fatal_references: int, bounds: dict | None) -> None:
        self.pulse[channels.PHASE], self.pulse[channels.CLOCK_ORIGIN] = Phase.SETUP, 0
        self.pulse[channels.DEADLINE] = monotonic() + HARNESS_LIMIT
        self.journal.truncate(0)
        self._next_census = monotonic() + 1
        with suppress(ConnectionError):  # The next poll finds the child dead.
            if self._greeting:
                self.connection.send(self._greeting)
                self._greeting = None
            self.connection.send((trial, fatal_references, bounds))

    def resident_memory(self) -> int:
        """That of the child and of the processes that it started."""
        total = 0
        with suppress(psutil.Error):
            if monotonic() > self._next_census:  # Walking the process table is slow.
                self._descendants = self._watched.children(recursive=True)
                self._next_census = monotonic() + 1
            for process in (self._watched, *self._descendants):
                total += process.memory_info().rss
        return total

    def output_size(self) -> int:
        return os.fstat(self.output.fileno()).st_size

    def take_output(self) -> bytes:
        """The end of what was printed since the last call."""
        size = self.output_size()
        if not size:
            return b""
        text = os.pread(self.output.fileno(), OUTPUT_KEPT, max(0, size - OUTPUT_KEPT))
        self.output.truncate(0)
        return text

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def close(self) -> None:
        self.kill()
        os.close(self._lifeline)
        for channel in (self.connection, self._pulse_file, self.journal, self.output):
            channel.close()


def _scratch() -> IO[bytes]:
    """A file without a name: in memory if possible, so that a full disk fails no trial."""
    file: IO[bytes]
    if sys.platform == "linux":
        file = os.fdopen(os.memfd_create("msbench"), "w+b", buffering=0)
    else:
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
    fcntl.fcntl(file, fcntl.F_SETFL, os.O_APPEND)  # So that either side can empty it.
    return file
