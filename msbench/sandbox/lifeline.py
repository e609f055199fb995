"""Tie a process to its supervisor, so that it cannot outlive it."""

import os
import subprocess
import sys

from msbench.trial.subprocesses import kill_when_closed


def die_when_closed(pipe: int) -> None:
    """Have this process group killed when the pipe closes, even in a compiled loop."""
    if sys.platform == "linux":
        kill_when_closed(pipe, -os.getpgrp())
    else:
        start_watcher(pipe)


def start_watcher(pipe: int) -> None:
    """Leave a shell to wait for the pipe's end, and then to kill this process group.

    It is in neither the group nor the family, so it is not stopped or counted with a solver.
    """
    script = f"exec 3<&0; (read line <&3; kill -s KILL -- -{os.getpgrp()}) >/dev/null 2>&1 &"
    subprocess.run(["/bin/sh", "-c", script], stdin=pipe, start_new_session=True, check=True)
