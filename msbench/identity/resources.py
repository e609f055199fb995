"""The cores and the memory that this process may use, which a queue or a container may limit."""

import math
import os
import resource
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

_ROOT = Path("/")
_MANY_FILES = 65_536


@cache
def cores() -> int:
    """Count the physical cores within this process's affinity mask and its cgroups' quota."""
    if not hasattr(os, "sched_getaffinity"):
        return psutil.cpu_count(logical=False) or 1
    return max(1, math.floor(min(physical_cores(os.sched_getaffinity(0)), cgroup_cores())))


@cache
def memory() -> int:
    """Give the bytes of memory that this machine has, or that this process's cgroups allow."""
    return int(min(psutil.virtual_memory().total, cgroup_memory()))


def allow_many_open_files() -> None:
    """Lift the soft limit, which is often 1,024. Each worker and each child takes several files."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MANY_FILES if hard == resource.RLIM_INFINITY else min(hard, _MANY_FILES)
    with suppress(ValueError, OSError):  # macOS has a lower limit of its own.
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def physical_cores(cpus: set[int], root: Path = _ROOT) -> int:
    """Count these logical CPUs, with the hardware threads of one core as one."""
    folder = root / "sys/devices/system/cpu"
    siblings = {cpu: _read(folder / f"cpu{cpu}/topology/thread_siblings_list") for cpu in cpus}
    return len({listed or str(cpu) for cpu, listed in siblings.items()})


def cgroup_cores(root: Path = _ROOT) -> float:
    """Give the least CPU quota of this process's cgroups, in cores."""
    least = math.inf
    for folder in _cgroup_folders("cpu", root):
        in_version_2 = _read(folder / "cpu.max").split()
        in_version_1 = [_read(folder / f"cpu.cfs_{name}_us") for name in ("quota", "period")]
        quota, period = in_version_2 or in_version_1
        if quota.isdigit() and period.isdigit():  # No limit is written as `max` or as -1.
            least = min(least, int(quota) / int(period))
    return least


def cgroup_memory(root: Path = _ROOT) -> float:
    """Give the least memory limit of this process's cgroups, in bytes."""
    limits = [
        _read(folder / name)
        for folder in _cgroup_folders("memory", root)
        for name in ("memory.max", "memory.limit_in_bytes")
    ]
    return min((int(limit) for limit in limits if limit.isdigit()), default=math.inf)


def _cgroup_folders(controller: str, root: Path) -> list[Path]:
    """List the folders of this process's cgroup and its ancestors, whose limits all apply."""
    folders = []
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):  # Version 2 names none.
            own, mount = Path(path.lstrip("/")), root / "sys/fs/cgroup" / controllers
            folders += [mount / group for group in (own, *own.parents)]
    return folders


def _read(path: Path) -> str:
    with suppress(OSError):
        return path.read_text().strip()
    return ""
