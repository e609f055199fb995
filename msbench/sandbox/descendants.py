"""Follow the processes that a solver starts, from outside its own."""

from contextlib import suppress
from pathlib import Path
from time import monotonic

import psutil

#: Listing them reads the whole process table, and may take this share of the supervisor's time.
_SHARE_OF_TIME = 0.05


class Descendants:
    """The processes under one child."""

    def __init__(self, child: psutil.Process) -> None:
        self._child = child
        self._known: list[psutil.Process] = []
        self._newest_seen = ""
        self._next_listing = 0.0

    def memory(self) -> int:
        """Add up the memory that they hold, without the pages that they share with others."""
        started = monotonic()
        if started > self._next_listing and (newest := _newest_process()) != self._newest_seen:
            self._known, self._newest_seen = self._list(), newest
            self._next_listing = started + (monotonic() - started) / _SHARE_OF_TIME
        total = 0
        for process in self._known:
            with suppress(psutil.Error):
                total += process.memory_full_info().uss
        return total

    def kill(self) -> None:
        """Kill them all, also those that have left the child's process group."""
        for process in {*self._known, *self._list()}:
            with suppress(psutil.Error):
                process.kill()

    def _list(self) -> list[psutil.Process]:
        try:
            return self._child.children(recursive=True)
        except psutil.Error:
            return []


def _newest_process() -> str:
    """Give something that changes when any process starts, or else once a second."""
    try:
        return Path("/proc/loadavg").read_text().split()[-1]
    except OSError:
        return str(int(monotonic()))
