"""The machine that times a trial, and the commit that a sweep is run from."""

import platform
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

from msbench.model.identities import Machine


@cache
def this_machine() -> Machine:
    return Machine(cpu=_cpu_model(), host=platform.node())


def current_commit() -> str | None:
    """The commit of the working folder's repository, with `-dirty` if tracked files differ."""
    return _output("git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*")


def _cpu_model() -> str:
    if platform.system() == "Darwin":
        return _output("sysctl", "-n", "machdep.cpu.brand_string") or platform.machine()
    first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    pairs = (line.partition(":") for line in first.splitlines())
    facts = {name.strip(): value.strip() for name, _, value in pairs}
    # Virtual machines often give one name to several generations, which the numbers tell apart.
    numbers = [
        facts[k] for k in ("cpu family", "model", "CPU implementer", "CPU part") if k in facts
    ]
    return f"{facts.get('model name', platform.machine())} ({'/'.join(numbers)})"


def _output(*command: str) -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        result = subprocess.run(command, capture_output=True, text=True, timeout=10, check=True)
        return result.stdout.strip()
    return None
