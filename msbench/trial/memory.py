"""The peak memory that a run adds to its process."""

import ctypes
import sys
from pathlib import Path

#: Imports and compilation may take this much during a warm-up, beyond `stop.memory`.
FIRST_CALL = 500_000_000
_trim = getattr(ctypes.CDLL(None), "malloc_trim", int)  # Only glibc has it.


def restart_peak() -> int | None:
    """Reset the process's high-water mark and return it, or None anywhere but on Linux."""
    if sys.platform != "linux":
        return None
    # Freed memory that the allocator kept would be reused unseen, and spare a run its page faults.
    _trim(0)
    try:
        Path("/proc/self/clear_refs").write_bytes(b"5")
    except OSError:
        return None
    return _high_water()


def peak_since(baseline: int | None) -> int | None:
    return None if baseline is None else max(0, _high_water() - baseline)


def exceeded(limit: int) -> str:
    """Write the message of a trial that passed its memory limit."""
    return f"used more than its {limit / 1e6:,.0f} MB of memory"


def _high_water() -> int:
    with open("/proc/self/status", "rb", buffering=0) as status:
        return 1024 * int(status.read().partition(b"VmHWM:")[2].split(maxsplit=1)[0])
