"""Keep the kernel cache small, though each edit of a kernel's source starts a new folder in it."""

import shutil
from contextlib import suppress
from pathlib import Path
from time import time
from typing import NamedTuple

_DAY = 86_400
MOST_BYTES, MOST_IDLE_SECONDS = 500_000_000, 30 * _DAY


class _Folder(NamedTuple):
    last_used: float
    size: int
    path: Path


def prune(root: Path) -> None:
    """Delete the folders that have long been unused, and the oldest if all are too large."""
    folders = []
    for path in root.iterdir():
        with suppress(OSError):  # Another process may be pruning too.
            size = sum(file.stat().st_size for file in path.iterdir())
            folders.append(_Folder(path.stat().st_mtime, size, path))
    total = 0
    for folder in sorted(folders, reverse=True):
        total += folder.size
        if total > MOST_BYTES or folder.last_used < time() - MOST_IDLE_SECONDS:
            shutil.rmtree(folder.path, ignore_errors=True)
