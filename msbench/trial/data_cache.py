"""Data sets on disk, so that a worker reads a file, or runs a slow generator, only once."""

import pickle
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from time import monotonic
from typing import Any, TypeVar

from filelock import FileLock

from msbench.identity.hashing import digest

T = TypeVar("T")
_WORTH_KEEPING_SECONDS = 0.1
_MOST_KEPT = 4


def fetch(folder: str | None, key: Any, make: Callable[[], T], is_seeded: bool) -> T:
    """Load the data set with this key from the folder, or else call `make` for it.

    A data set without a seed is needed by many processes, so one makes it while the others wait.
    One with a seed is only kept if it was slow to make.
    """
    if folder is None:
        return make()
    path = Path(folder, f"{digest(repr(key))}.data")
    with nullcontext() if is_seeded else FileLock(path.with_suffix(".lock")):
        with suppress(FileNotFoundError), path.open("rb") as file:
            return pickle.load(file)  # The folder is private to this sweep.
        started = monotonic()
        value = make()
        if not is_seeded or monotonic() - started > _WORTH_KEEPING_SECONDS:
            # If it cannot be pickled, or the disk is full, the next process makes its own.
            with suppress(Exception):
                _keep(path, value)
        return value


def _keep(path: Path, value: Any) -> None:
    newest_first = sorted(path.parent.glob("*.data"), key=lambda kept: -kept.stat().st_mtime)
    for old in newest_first[_MOST_KEPT - 1 :]:
        old.unlink(missing_ok=True)
    with NamedTemporaryFile(dir=path.parent, delete=False) as file:
        pickle.dump(value, file, protocol=5)
    Path(file.name).replace(path)
