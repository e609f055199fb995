"""The solver's clock. It stops for scoring, and while numba or JAX compiles or loads a function."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter, process_time, thread_time
from typing import NamedTuple

from msbench.model.measurement import Seconds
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

    def __init__(self, monitor: Monitor, limit: float, earlier: float = 0.0) -> None:
        """`earlier` is what the trial's solver has spent before this run, on a path."""
        self.limit, self._earlier = limit, earlier
        self.time = self.cpu_time = 0.0
        #: While the clock runs, its reading is `perf_counter() - origin`.
        self.origin = 0.0
        #: Whether the solver compiled or imported anything.
        self.cold = False
        #: Whether the machine took a disturbing share of the time. It is set when the run ends.
        self.disturbed = False
        #: The id of the process that the solver runs in, unless that is this one.
        self.guest: int | None = None
        self._monitor = monitor
        self._thread_time = 0.0
        self._started: _Counters | None = None
        self._paused: _Counters | None = None
        self._is_compiling = self._is_watching = False

    @property
    def reading(self) -> Seconds:
        return Seconds(self.time, self.cpu_time)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Watch a whole run, in which the clock resumes and pauses. It stands at both ends."""
        if self._is_watching:  # The points of a path share a clock.
            yield
            return
        modules, interference = len(sys.modules), self._monitor.interference
        self._is_watching = True
        interference.begin(self.guest)
        with compilers.listening(self._compilation_starts, self._compilation_ends):
            try:
                yield
            finally:
                self._stop(perf_counter())
                self._paused, self._is_watching = None, False
                self.cold |= len(sys.modules) != modules
                on_core = self.cpu_time if self.guest else self._thread_time
                taken = interference.seconds_taken(self.time, on_core, self.cpu_time - on_core)
                self.disturbed = is_disturbing(taken, self.time)

    def pause(self) -> None:
        """Stop the clock, so that an answer can be scored."""
        self._paused = self._stop(perf_counter())

    def pause_between(self, start: float, end: float) -> None:
        """Stop the clock, and count only the time between two readings of `perf_counter`."""
        if self._started:
            self._started = self._started._replace(wall=start)
        self._paused = self._stop(end)

    def excuse_pause(self) -> None:
        """Charge nothing for what has happened so far in this pause."""
        self._paused = self._counters_now()

    def note_compilation(self) -> None:
        """Note that the solver has begun to compile, while the clock stands."""
        self.cold = True
        self._monitor.compilation_starts()

    def resume(self) -> None:
        """Start the clock, and charge what the solver did in the background while it stood."""
        self._monitor.clock_starts(self._earlier + self.time, self._earlier + self.limit)
        now = self._counters_now()
        if self._paused and self._monitor.has_only_the_solvers_threads:
            background = (now.cpu - self._paused.cpu) - (now.thread - self._paused.thread)
            if background > _LEAST_BACKGROUND:
                self.time += min(background, now.wall - self._paused.wall)
                self.cpu_time += background
        self._paused, self._started = None, now
        self.origin = now.wall - self.time

    def _counters_now(self) -> _Counters:
        cpu = self._monitor.subprocesses.cpu_time() + process_time()
        return _Counters(thread=thread_time(), cpu=cpu, wall=perf_counter())

    def _stop(self, wall: float) -> _Counters | None:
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
        self._is_compiling = self._stop(perf_counter()) is not None
        self.cold |= self._is_compiling
        self._monitor.compilation_starts()

    def _compilation_ends(self) -> None:
        if self._is_compiling:
            self._is_compiling = False
            self.resume()
