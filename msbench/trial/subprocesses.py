"""Follow the processes that a solver starts, from its own process or from its supervisor's."""

import fcntl
import os
import resource
import signal
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from time import clock_gettime, monotonic

import psutil

#: Listing them reads the whole process table. Polls may spend this share of their time on that.
_SHARE_OF_TIME = 0.05


def exist() -> bool:
    """Whether this process has any child. On Linux that takes one system call."""
    if sys.platform != "linux":
        return bool(psutil.Process().children())
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def kill_when_closed(pipe: int, victim: int) -> None:
    """Have Linux kill a process, or for a negative id its group, when a pipe's other end closes."""
    fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(pipe, fcntl.F_SETOWN, victim)
    fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)


class Subprocesses:
    """The processes under one process, at any depth."""

    def __init__(self, parent: psutil.Process, ignored: Collection[psutil.Process] = ()) -> None:
        self._parent, self._ignored = parent, ignored
        self._listed: list[psutil.Process] = []
        self._newest_seen = ""
        self._next_poll = 0.0

    @classmethod
    def from_now_on(cls) -> "Subprocesses":
        """Follow those that this process starts after this call."""
        parent = psutil.Process()
        return cls(parent, set(parent.children(recursive=True)) if exist() else ())

    def cpu_time(self) -> float:
        """Add up their CPU seconds, ended or running. Only the parent itself can ask."""
        ended = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = ended.ru_utime + ended.ru_stime
        for process in self._list() if exist() else ():
            with suppress(psutil.Error, OSError):
                times = process.cpu_times()
                own = times.user + times.system
                if sys.platform == "linux":  # Its CPU clock is exact, and psutil counts hundredths.
                    own = clock_gettime(~process.pid << 3 | 2)
                seconds += own + times.children_user + times.children_system
        return seconds

    def pids(self) -> set[int]:
        """Give their ids. Only the parent itself can ask."""
        return {process.pid for process in self._list()} if exist() else set()

    def memory(self) -> int:
        """Give `poll_memory` from a fresh listing. Only the parent itself can ask."""
        return self.poll_memory() if self.pids() else 0

    def poll_memory(self) -> int:
        """Add up the memory that they hold, without the pages that they share with others."""
        if (started := monotonic()) > self._next_poll:
            self._list()
            self._next_poll = started + (monotonic() - started) / _SHARE_OF_TIME
        total = 0
        for process in self._listed:
            with suppress(psutil.Error):
                total += process.memory_full_info().uss
        return total

    def kill(self) -> None:
        """Kill them all, also those that have left the parent's process group."""
        for process in {*self._listed, *self._list()}:
            with suppress(psutil.Error):
                process.kill()

    def _list(self) -> list[psutil.Process]:
        """List them, unless no process has started since the last listing."""
        newest = _newest_process()
        if not newest or newest != self._newest_seen:
            with suppress(psutil.Error):
                found = self._parent.children(recursive=True)
                self._listed = [process for process in found if process not in self._ignored]
            self._newest_seen = newest
        return self._listed


def _newest_process() -> str:
    """Give the id of the process that started last on this machine, or "" if that is unknown."""
    try:
        return Path("/proc/loadavg").read_text().split()[-1]
    except OSError:
        return ""
