"""Who is writing a results folder, and how far they have got."""

import json
import os
import platform
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from time import time
from typing import Any

from filelock import FileLock, Timeout

from msbench.errors import InputError
from msbench.store import database

_LOCK_NAME = "driver.lock"


@dataclass
class Progress:
    """The state of a sweep."""

    to_run: int
    stored: int
    statuses: Counter[str] = field(default_factory=Counter)
    slots: int = 0
    waiting: str = ""
    #: What the data files held.
    read: list[str] = field(default_factory=list)
    #: Unix times. The pace counts from the first result, which leaves out start-up.
    started: float = field(default_factory=time)
    updated: float = field(default_factory=time)
    first_result: tuple[float, int] | None = None
    driver: str = field(default_factory=lambda: f"process {os.getpid()} on {platform.node()}")

    @property
    def done(self) -> int:
        return self.statuses.total()

    @property
    def seconds_left(self) -> float | None:
        since, before = self.first_result or (0, self.done)
        if self.done == before:
            return None
        return (self.to_run - self.done) * (self.updated - since) / (self.done - before)

    def dumps(self) -> str:
        return json.dumps(vars(self))


@contextmanager
def sole_driver(folder: Path) -> Iterator[None]:
    """Hold the folder's lock, which the system frees if this process dies."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # `msbench status` holds it for an instant.
        lock = FileLock(folder / _LOCK_NAME).acquire(timeout=1)
    except Timeout:
        raise InputError(
            f"another sweep is writing to {folder}. See `msbench status`, or choose another out=."
        ) from None
    except OSError as error:
        raise InputError(
            f"cannot create the folder {folder}, or write to it: {error.strerror}."
        ) from None
    with lock:
        yield


def latest(folder: Path) -> tuple[Progress, bool]:
    """Read the state of a folder's last sweep, and find out whether its driver is alive."""
    with database.reading(folder) as connection:
        row = connection.execute("SELECT progress FROM sweeps ORDER BY number DESC").fetchone()
    fields: dict[str, Any] = (
        json.loads(row[0]) if row else {"to_run": 0, "stored": 0, "statuses": {}}
    )
    progress = Progress(**fields)
    progress.statuses = Counter(progress.statuses)
    try:
        with FileLock(folder / _LOCK_NAME, timeout=0):
            return progress, False
    except Timeout:
        return progress, True
    except OSError:  # Someone else's folder: judge by the heartbeat.
        return progress, time() - progress.updated < 120
