"""Tie a process to its supervisor, so that it cannot outlive it."""

import fcntl
import os
import signal
import subprocess
import sys


def die_when_closed(pipe: int) -> None:
    """Have this process group killed when the pipe closes, even in a compiled loop."""
    if sys.platform == "linux":  # The kernel can do it.
        fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(pipe, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)
    else:
        start_watcher(pipe)


def start_watcher(pipe: int) -> None:
    """Leave a shell to wait for the pipe's end, and then to kill this process group.

    It is in neither the group nor the family, so it is not stopped or counted with a solver.
    """
    script = f"exec 3<&0; (read line <&3; kill -s KILL -- -{os.getpgrp()}) >/dev/null 2>&1 &"
    subprocess.run(["/bin/sh", "-c", script], stdin=pipe, start_new_session=True, check=True)
