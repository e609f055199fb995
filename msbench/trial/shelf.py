"""Data sets on disk, so that a worker reads a file, or runs a slow generator, only once."""

import pickle
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from time import monotonic
from typing import Any, TypeVar

from filelock import FileLock

from msbench.plugins.fingerprint import digest

T = TypeVar("T")
_WORTH_KEEPING_SECONDS, _KEPT = 0.5, 4


def fetch(folder: str | None, key: Any, make: Callable[[], T], wait: bool) -> T:
    """What `make` gives, or gave in another child. With `wait`, only one child makes it."""
    if folder is None:
        return make()
    path = Path(folder, f"{digest(repr(key))}.data")
    with FileLock(path.with_suffix(".lock")) if wait else nullcontext():
        with suppress(FileNotFoundError), path.open("rb") as file:
            return pickle.load(file)  # The folder is private to this sweep.
        started = monotonic()
        value = make()
        if monotonic() - started > _WORTH_KEEPING_SECONDS:
            with suppress(Exception):  # Unpicklable, or a full disk: the next child makes its own.
                _keep(path, value)
        return value


def _keep(path: Path, value: Any) -> None:
    for old in sorted(path.parent.glob("*.data"), key=lambda p: -p.stat().st_mtime)[_KEPT - 1 :]:
        old.unlink(missing_ok=True)
    with NamedTemporaryFile(dir=path.parent, delete=False) as file:
        pickle.dump(value, file, protocol=5)
    Path(file.name).replace(path)
