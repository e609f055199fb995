"""Keep data sets, so that a worker reads a file, or runs a slow generator, only once."""

import copy
import pickle
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from time import monotonic
from typing import IO, Any

from filelock import FileLock

from msbench.identity.hashing import digest
from msbench.trial.copies import LARGE, bytes_in

_WORTH_SHARING_SECONDS = 0.1
_MOST_SHARED = 4


class Original:
    """A data set that is only ever copied, since a problem may edit the one that it is given.

    A large one waits in a file, so that the copy is the only one in memory.
    """

    def __init__(self, value: Any, file: IO[bytes] | None = None) -> None:
        """`file` is open, and holds the data set's pickle."""
        self._value, self._file = value, None
        if bytes_in(value) >= LARGE and (file := file or _pickled(value, TemporaryFile)):
            self._value, self._file = None, file
        elif file:
            file.close()

    def copy(self) -> Any:
        if self._file is None:
            return copy.deepcopy(self._value)
        self._file.seek(0)
        return pickle.load(self._file)

    def __del__(self) -> None:
        if self._file:
            self._file.close()


def fetch(folder: str | None, key: Any, make: Callable[[], Any], is_seeded: bool) -> Original:
    """Load the data set with this key from a worker's folder, or else call `make` for it.

    A data set without a seed is needed by many processes, so one makes it while the others wait.
    One with a seed is only shared if it was slow to make.
    """
    if folder is None:
        return Original(make())
    path = Path(folder, f"{digest(repr(key))}.data")
    with nullcontext() if is_seeded else FileLock(path.with_suffix(".lock")):
        with suppress(FileNotFoundError):
            file = path.open("rb")
            return Original(pickle.load(file), file)  # The folder is private to this sweep.
        started = monotonic()
        value = make()
        is_worth_sharing = not is_seeded or monotonic() - started > _WORTH_SHARING_SECONDS
        return Original(value, _shared(value, path) if is_worth_sharing else None)


def _shared(value: Any, path: Path) -> IO[bytes] | None:
    """Put a data set where the other processes look for it, in place of the oldest."""
    with suppress(FileNotFoundError):  # Another process is removing the old ones.
        newest_first = sorted(path.parent.glob("*.data"), key=lambda kept: -kept.stat().st_mtime)
        for old in newest_first[_MOST_SHARED - 1 :]:
            old.unlink()
    if file := _pickled(value, partial(NamedTemporaryFile, dir=path.parent, delete=False)):
        Path(file.name).replace(path)
    return file


def _pickled(value: Any, open_file: Callable[[], Any]) -> IO[bytes] | None:
    """Write a value to a new file. Give None if it cannot be pickled, or the disk is full."""
    with suppress(Exception):
        file = open_file()
        pickle.dump(value, file, protocol=5)
        file.flush()
        return file
    return None
