"""The solver's clock: it stops for scoring, and while numba compiles or loads a function."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter, process_time
from typing import Any

from numba.core import event

from msbench.model.measurement import Seconds
from msbench.trial.monitor import Monitor


class Clock(event.Listener):
    """Wall and CPU seconds of one run of a solver."""

    def __init__(self, monitor: Monitor, limit: float) -> None:
        self.limit = limit
        self.time = self.cpu_time = 0.0
        #: While the clock runs, its reading is `perf_counter() - origin`.
        self.origin = self._cpu_origin = 0.0
        #: Whether the solver compiled or imported anything.
        self.cold = False
        self._monitor = monitor
        self._running = False
        self._compiling = 0

    @property
    def reading(self) -> Seconds:
        return Seconds(self.time, self.cpu_time)

    def start(self) -> None:
        self._running = True
        self._monitor.clock_starts(self.time, self.limit)
        self._cpu_origin = process_time() - self.cpu_time
        self.origin = perf_counter() - self.time

    def stop(self) -> None:
        if self._running:
            self.time = perf_counter() - self.origin
            self.cpu_time = process_time() - self._cpu_origin
            self._running = False
            self._monitor.clock_stops()

    @contextmanager
    def running(self) -> Iterator[None]:
        modules = len(sys.modules)
        # Unlike "numba:compile", this event also fires on a load from the disk cache.
        event.register("numba:compiler_lock", self)
        self.start()
        try:
            yield
        finally:
            self.stop()
            event.unregister("numba:compiler_lock", self)
            self.cold |= len(sys.modules) != modules

    def on_start(self, _: Any) -> None:
        if self._running or self._compiling:
            self.stop()
            self._compiling += 1
            self.cold = True

    def on_end(self, _: Any) -> None:
        if self._compiling:
            self._compiling -= 1
            if not self._compiling:
                self.start()
