"""What a supervisor and its child share, besides their socket.

The child writes to both without waking the supervisor, which would disturb the timing.
"""

import mmap
import os
import pickle
from contextlib import suppress

from msbench.trial.outcome import Checkpoint, Outcome

DEADLINE, PHASE, BASELINE, CLOCK_ORIGIN, COMPILING = range(5)
PULSE_BYTES = 5 * 8


def map_pulse(descriptor: int) -> "memoryview[float]":
    """When the child is overdue and when its solver's clock read zero (on the monotonic clock; 0
    while it rests), its phase, its memory as that began, and whether it is compiling."""
    return memoryview(mmap.mmap(descriptor, PULSE_BYTES)).cast("d")


def append(journal: int, entry: Checkpoint | Outcome) -> None:
    os.write(journal, pickle.dumps(entry))


def read(journal: int) -> tuple[list[Checkpoint], Outcome | None]:
    """The checkpoints that a dead child had written whole, and the last outcome it secured."""
    checkpoints, secured = [], None
    with open(journal, "rb", closefd=False) as file, suppress(EOFError, pickle.UnpicklingError):
        file.seek(0)
        while True:
            if isinstance(entry := pickle.load(file), Outcome):
                secured = entry
            else:
                checkpoints.append(entry)
    return checkpoints, secured
