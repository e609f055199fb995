"""Tie a process to its supervisor, so that it cannot outlive it."""

import fcntl
import os
import signal
import sys


def die_when_closed(pipe: int) -> None:
    """Have the kernel kill this process group when the pipe closes, even in a compiled loop."""
    if sys.platform == "linux":
        fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(pipe, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)
