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


def fetch(folder: str | None, key: Any, make: Callable[[], T], wait: bool) -> T:
    """Load the data set with this key from the folder, or else call `make` for it.

    With `wait`, a process that finds another making it waits, instead of making it too.
    """
    if folder is None:
        return make()
    path = Path(folder, f"{digest(repr(key))}.data")
    with FileLock(path.with_suffix(".lock")) if wait else nullcontext():
        with suppress(FileNotFoundError), path.open("rb") as file:
            return pickle.load(file)  # The folder is private to this sweep.
        started = monotonic()
        value = make()
        if monotonic() - started > _WORTH_KEEPING_SECONDS:
            with suppress(
                Exception
            ):  # Unpicklable, or a full disk: the next process makes its own.
                _keep(path, value)
        return value


def _keep(path: Path, value: Any) -> None:
    newest_first = sorted(path.parent.glob("*.data"), key=lambda kept: -kept.stat().st_mtime)
    for old in newest_first[_MOST_KEPT - 1 :]:
        old.unlink(missing_ok=True)
    with NamedTemporaryFile(dir=path.parent, delete=False) as file:
        pickle.dump(value, file, protocol=5)
    Path(file.name).replace(path)
