"""Measure the time that the machine takes from a solver.

That is time spent suspended, waiting for a core, or stolen by a virtual machine's host. Time in
which the solver sleeps, or waits for its own threads, is its own.
"""

import resource
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import NamedTuple

from msbench.trial import counters

#: A run is disturbed if the machine took more than this share of its time, plus these seconds.
_SHARE, _SECONDS = 0.1, 0.002
#: The kernel counts stolen time in hundredths of a second, which shorter runs cannot resolve.
_LEAST_FOR_STEAL = 0.2


def is_disturbing(taken: float, time: float) -> bool:
    """Whether so many seconds, taken from a run of this length, put its time in doubt."""
    return taken > _SHARE * time + _SECONDS


def seconds_waited() -> float:
    """Read how long this thread has waited for a core."""
    return _waited_in(counters.read("/proc/thread-self/schedstat"))


def seconds_waited_by(pid: int) -> float:
    """Read how long another process's main thread has waited for a core."""
    return _waited_in(counters.read_of(pid, "schedstat"))


def _waited_in(schedstat: bytes) -> float:
    """Take the seconds of waiting from one of Linux's files `schedstat`. Elsewhere they are 0."""
    fields = schedstat.split()
    return int(fields[1]) / 1e9 if fields else 0.0


class _Ticks(NamedTuple):
    """The time that all of the machine's cores have been busy, and have had stolen."""

    read_at: float = -1.0
    busy: int = 0
    stolen: int = 0


class Interference:
    """Watches one process. `begin` and `seconds_taken` bracket a run."""

    def __init__(self) -> None:
        self._resumptions = self._resumptions_before = self._switches_before = 0
        self._waited_before = 0.0
        self._ticks = _Ticks()
        self._guest: int | None = None

    @contextmanager
    def hearing_suspensions(self) -> Iterator[None]:
        """Count the SIGCONT that ends each suspension. Only the main thread can hear signals."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        previous = signal.signal(signal.SIGCONT, self._on_resumption)
        signal.siginterrupt(signal.SIGCONT, False)
        try:
            yield
        finally:
            signal.signal(signal.SIGCONT, previous or signal.SIG_DFL)

    def begin(self, guest: int | None) -> None:
        """`guest` is the id of the process that the solver runs in, unless that is this one."""
        self._guest = guest
        if monotonic() > self._ticks.read_at + _LEAST_FOR_STEAL / 4:
            self._ticks = _read_ticks()
        self._resumptions_before = self._resumptions
        self._waited_before, self._switches_before = self._waited(), _voluntary_switches()

    def seconds_taken(self, time: float, on_core: float, others_cpu: float) -> float:
        """Estimate how much of a run's `time` the machine took.

        The solver's thread was `on_core` for some of it, and its other threads and its subprocesses
        used `others_cpu` seconds.
        """
        off_core, taken = time - on_core, 0.0
        if is_disturbing(off_core, time):
            has_never_slept = _voluntary_switches() == self._switches_before > 0
            was_suspended = self._resumptions != self._resumptions_before
            waited = self._waited() - self._waited_before
            # Waiting for a core that its own helpers hold is the solver's own doing.
            taken = (off_core if has_never_slept else min(waited, off_core)) - others_cpu
            if was_suspended:
                taken = off_core
        if time > _LEAST_FOR_STEAL:
            now, before = _read_ticks(), self._ticks
            stolen, busy = now.stolen - before.stolen, now.busy - before.busy
            if stolen > 2:
                taken = max(taken, min(time, on_core + others_cpu) * stolen / (stolen + busy))
        return taken

    def _waited(self) -> float:
        return seconds_waited() + (seconds_waited_by(self._guest) if self._guest else 0.0)

    def _on_resumption(self, *_: object) -> None:
        self._resumptions += 1


def _voluntary_switches() -> int:
    """Count how often this thread has chosen to wait, from 1. Where that is unknown, give 0."""
    if not hasattr(resource, "RUSAGE_THREAD"):
        return 0
    return 1 + resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw


def _read_ticks() -> _Ticks:
    fields = counters.read("/proc/stat").split(maxsplit=9)[1:9]
    user, nice, system, _, _, irq, softirq, stolen = map(int, fields or [b"0"] * 8)
    return _Ticks(monotonic(), user + nice + system + irq + softirq, stolen)
