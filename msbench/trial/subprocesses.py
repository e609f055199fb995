"""What this process can tell about the processes that a solver has started."""

import os
import resource
import sys
from contextlib import suppress

import psutil


def exist() -> bool:
    """Whether this process has any child. On Linux that takes one system call."""
    if sys.platform != "linux":
        return bool(psutil.Process().children())
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def cpu_time() -> float:
    """Add up the CPU seconds of all the processes under this one, ended or running."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = ended.ru_utime + ended.ru_stime
    if exist():
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                times = process.cpu_times()
                seconds += times.user + times.system + times.children_user + times.children_system
    return seconds
