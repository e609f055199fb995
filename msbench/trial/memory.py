"""The peak memory that a run adds to its process."""

import ctypes
import mmap
from contextlib import suppress
from pathlib import Path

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


def release_spare_pages() -> None:
    """Give up freed memory, which a run would reuse unseen, and so be spared its page faults."""
    _trim(0)


def restart_peak(guest: int | None) -> int | None:
    """Reset the high-water mark of a guest, or of this process, and return it, on Linux alone."""
    if guest:
        with suppress(OSError):
            Path(f"/proc/{guest}/clear_refs").write_bytes(b"5")
        return _high_water(guest)
    release_spare_pages()
    return resident() if counters.write("/proc/self/clear_refs", b"5") else None


def peak_since(baseline: int | None, guest: int | None) -> int | None:
    if baseline is None or (peak := _high_water(guest)) is None:
        return None
    return max(0, peak - baseline)


def exceeded(limit: int) -> str:
    """Write the message of a trial that passed its memory limit."""
    return f"used more than its {limit / 1e6:,.0f} MB of memory"


def _high_water(guest: int | None) -> int | None:
    status = counters.read_of(guest, "status") if guest else counters.read("/proc/self/status")
    words = status.partition(b"VmHWM:")[2].split(maxsplit=1)
    return 1024 * int(words[0]) if words else None
