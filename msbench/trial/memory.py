"""The peak memory that a run adds to its process."""

import ctypes
import mmap

import psutil

from msbench.trial import counters

#: Imports and compilation may take this much during a warm-up, beyond `stop.memory`.
FIRST_CALL = 500_000_000
_trim = getattr(ctypes.CDLL(None), "malloc_trim", int)  # Only glibc has it.


def resident() -> int:
    """Give the bytes that this process has in memory."""
    if pages := counters.read("/proc/self/statm").split():
        return int(pages[1]) * mmap.PAGESIZE
    return psutil.Process().memory_info().rss


def restart_peak() -> int | None:
    """Reset the process's high-water mark and return it, or None anywhere but on Linux."""
    # Freed memory that the allocator kept would be reused unseen, and spare a run its page faults.
    _trim(0)
    return resident() if counters.write("/proc/self/clear_refs", b"5") else None


def peak_since(baseline: int | None) -> int | None:
    return None if baseline is None else max(0, _high_water() - baseline)


def exceeded(limit: int) -> str:
    """Write the message of a trial that passed its memory limit."""
    return f"used more than its {limit / 1e6:,.0f} MB of memory"


def _high_water() -> int:
    status = counters.read("/proc/self/status")
    return 1024 * int(status.partition(b"VmHWM:")[2].split(maxsplit=1)[0])
