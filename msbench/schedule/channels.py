"""What a supervisor and its child share, besides their socket.

The child writes to both without waking the supervisor, which would disturb the timing.
"""

import mmap
import os
import pickle
from contextlib import suppress

from msbench.trial.outcome import Checkpoint

DEADLINE, PHASE, BASELINE, CLOCK_ORIGIN = range(4)
PULSE_BYTES = 4 * 8


def map_pulse(descriptor: int) -> "memoryview[float]":
    """Four numbers: when the child is overdue and when its solver's clock read zero (both on the
    monotonic clock, the second 0 while it rests), its phase, and its memory as the phase began."""
    return memoryview(mmap.mmap(descriptor, PULSE_BYTES)).cast("d")


def append_checkpoint(journal: int, checkpoint: Checkpoint) -> None:
    os.write(journal, pickle.dumps(checkpoint))


def read_checkpoints(journal: int) -> list[Checkpoint]:
    """All that a dead child had written whole."""
    checkpoints = []
    with open(journal, "rb", closefd=False) as file, suppress(EOFError, pickle.UnpicklingError):
        file.seek(0)
        while True:
            checkpoints.append(pickle.load(file))
    return checkpoints
