"""The solver's clock. It stops for scoring, and while numba or JAX compiles or loads a function."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter, process_time, thread_time
from typing import Any, NamedTuple

import numpy as np

from msbench.model.measurement import Seconds
from msbench.plugins.contract import Answer
from msbench.trial import compilers
from msbench.trial.interference import is_disturbing
from msbench.trial.monitor import Monitor

#: Less CPU time than this, in other threads during one pause, is only the reading's own error.
_LEAST_BACKGROUND = 2e-4


class _Counters(NamedTuple):
    """The wall clock, and the CPU time of the whole solver and of this thread, at one moment."""

    wall: float
    cpu: float
    thread: float


class Clock:
    """Wall and CPU seconds of one run. The CPU time includes its threads and its subprocesses."""

    def __init__(self, monitor: Monitor, limit: float) -> None:
        self.limit = limit
        self.time = self.cpu_time = 0.0
        #: While the clock runs, its reading is `perf_counter() - origin`.
        self.origin = 0.0
        #: Whether the solver compiled or imported anything.
        self.cold = False
        #: Whether the machine took a disturbing share of the time. It is set when the run ends.
        self.disturbed = False
        self._monitor = monitor
        self._thread_time = 0.0
        self._started: _Counters | None = None
        self._paused: _Counters | None = None
        self._is_compiling = False

    @property
    def reading(self) -> Seconds:
        return Seconds(self.time, self.cpu_time)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Run the clock over a whole run, in which it may pause and resume."""
        modules, interference = len(sys.modules), self._monitor.interference
        interference.begin()
        with compilers.listening(self._compilation_starts, self._compilation_ends):
            self.resume()
            try:
                yield
            finally:
                self._stop()
                self.cold |= len(sys.modules) != modules
                others = self.cpu_time - self._thread_time
                taken = interference.seconds_taken(self.time, self._thread_time, others)
                self.disturbed = is_disturbing(taken, self.time)

    def pause(self, answer: Any) -> Any:
        """Stop the clock so that an answer can be scored, and give that answer back.

        An answer that is computed only when it is read, as JAX's arrays are, is read first.
        """
        if type(answer) is not np.ndarray:
            answer = _computed(answer)
        self._paused = self._stop()
        return answer

    def resume(self) -> None:
        """Start the clock, and charge what the solver did in the background while it stood."""
        self._monitor.clock_starts(self.time, self.limit)
        cpu = self._monitor.subprocesses.cpu_time() + process_time()
        now = _Counters(thread=thread_time(), cpu=cpu, wall=perf_counter())
        if self._paused and self._monitor.has_only_the_solvers_threads:
            background = (now.cpu - self._paused.cpu) - (now.thread - self._paused.thread)
            if background > _LEAST_BACKGROUND:
                self.time += min(background, now.wall - self._paused.wall)
                self.cpu_time += background
        self._paused, self._started = None, now
        self.origin = now.wall - self.time

    def _stop(self) -> _Counters | None:
        wall = perf_counter()
        if self._started is None:
            return None
        own_cpu, thread = process_time(), thread_time()
        now = _Counters(wall, own_cpu + self._monitor.subprocesses.cpu_time(), thread)
        self.time += now.wall - self._started.wall
        self.cpu_time += max(0.0, now.cpu - self._started.cpu)
        self._thread_time += now.thread - self._started.thread
        self._started = None
        self._monitor.clock_stops()
        return now

    def _compilation_starts(self) -> None:
        # The scorer may compile too, while the clock stands anyway.
        self._is_compiling = self._stop() is not None
        self.cold |= self._is_compiling
        self._monitor.compilation_starts()

    def _compilation_ends(self) -> None:
        if self._is_compiling:
            self._is_compiling = False
            self.resume()


def _computed(value: Any) -> Any:
    """Turn whatever NumPy can read as an array into one. Scoring refuses anything else."""
    if isinstance(value, Answer):
        return Answer(_computed(value.w), _computed(value.dual))
    return np.asarray(value) if isinstance(value, list) or hasattr(value, "__array__") else value
