"""Read Linux's files of counters about processes, which every trial does several times."""

import os
import threading
from functools import cache
from pathlib import Path


def read(path: str) -> bytes:
    """Read a file such as /proc/self/statm, or give nothing on a system that lacks it."""
    descriptor = _opened(path, os.O_RDONLY, threading.get_native_id())
    return b"" if descriptor is None else os.pread(descriptor, 16_384, 0)


def read_of(pid: int, name: str) -> bytes:
    """Read one of another process's files, or give nothing if that is not possible."""
    try:
        return Path(f"/proc/{pid}/{name}").read_bytes()
    except OSError:
        return b""


def write(path: str, text: bytes) -> bool:
    """Write to such a file, and say whether that was possible."""
    descriptor = _opened(path, os.O_WRONLY, threading.get_native_id())
    return descriptor is not None and os.write(descriptor, text) > 0


@cache
def _opened(path: str, flags: int, thread: int) -> int | None:
    """Open a file once for each thread, since `self` in its path stands for whoever opens it."""
    try:
        return os.open(path, flags)
    except OSError:
        return None
