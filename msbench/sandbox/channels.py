"""How a supervisor and its child talk: messages, a block of shared memory, and a journal.

The child writes to the last two without waking the supervisor, which would disturb the timing.
"""

import ctypes
import mmap
import os
import pickle
import signal
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NamedTuple

from msbench.model.configuration import Configuration
from msbench.model.measurement import Checkpoint, Measurement, Restart
from msbench.model.trial import Calls, Trial
from msbench.trial.monitor import Bounds
from msbench.trial.runner import Known

_MOST_REMEMBERED = 1000
#: A queue system ends a job by sending these to all its processes, and the child may go first.
SIGNALS_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP)


class TrialSender:
    """Sends trials to one child. What the seeds of a configuration share is sent only once."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._places: dict[tuple[Configuration, Calls], int] = {}

    def send(self, trial: Trial, known: Known) -> None:
        shared = trial.configuration, trial.calls
        is_new = shared not in self._places
        if is_new and len(self._places) == _MOST_REMEMBERED:
            self._places.clear()
        place = self._places.setdefault(shared, len(self._places))
        message = place, shared if is_new else None, trial.seed, known
        self._connection.send_bytes(pickle.dumps(message))

    def ask_to_drop_instance(self) -> None:
        """Have the child free its instance. It replies with None when it has."""
        self._connection.send(None)


def received_trials(connection: Connection) -> Iterator[tuple[Trial, Known] | None]:
    """Yield what a `TrialSender` sends, until the connection raises `EOFError`."""
    remembered: dict[int, tuple[Configuration, Calls]] = {}
    while True:
        if (message := connection.recv()) is None:
            yield None
            continue
        place, shared, seed, known = message
        if shared:
            remembered[place] = shared
        yield Trial(*remembered[place], seed), known


class InstanceBuilt(NamedTuple):
    """A message in the middle of a trial: its instance exists, and has these bounds."""

    bounds: Bounds


class TrialEnded(NamedTuple):
    """The message that ends a trial."""

    measurement: Measurement
    #: Whether the solver left nothing behind that could change the next trial in its process.
    is_clean: bool


class SharedState(ctypes.Structure):
    """What the child is doing now. Times are on the monotonic clock."""

    _fields_ = (
        ("phase", ctypes.c_int64),
        # The index of the reference solver that runs, in the phase REFERENCE.
        ("reference", ctypes.c_int64),
        # How many of numba's compilations are under way.
        ("compiling", ctypes.c_int64),
        # The child's resident memory when the phase began.
        ("baseline", ctypes.c_int64),
        # How it was when its last trial ended. A guest counts in its memory, and as a thread.
        ("resident", ctypes.c_int64),
        ("threads", ctypes.c_int64),
        ("holds_large_instance", ctypes.c_int64),
        # How long it had waited for a core when the phase began.
        ("waited", ctypes.c_double),
        # The seconds for each piece of work that is not on the solver's clock.
        ("harness_limit", ctypes.c_double),
        # When the child is overdue.
        ("deadline", ctypes.c_double),
        # When the solver's clock read zero, or 0 while that clock is stopped.
        ("clock_origin", ctypes.c_double),
    )


STATE_BYTES = ctypes.sizeof(SharedState)


def map_state(descriptor: int) -> SharedState:
    return SharedState.from_buffer(mmap.mmap(descriptor, STATE_BYTES))


class Journal(NamedTuple):
    """What a child had kept of its trial when it died."""

    checkpoints: list[Checkpoint]
    #: The last measurement, which stands whatever came after it.
    measurement: Measurement | None
    #: A black box's runs that were over, and the one that was under way.
    restarts: list[Restart]
    open_restart: Restart | None


def append(journal: int, entry: Checkpoint | Measurement | Restart) -> None:
    os.write(journal, pickle.dumps(entry))


def read(journal: int) -> Journal:
    """Read the entries that a dead child had written whole."""
    entries = []
    with open(journal, "rb", closefd=False) as file, suppress(EOFError, pickle.UnpicklingError):
        file.seek(0)
        while True:
            entries.append(pickle.load(file))
    measurements = [entry for entry in entries if isinstance(entry, Measurement)]
    restarts = [entry for entry in entries if isinstance(entry, Restart)]
    return Journal(
        checkpoints=[entry for entry in entries if isinstance(entry, Checkpoint)],
        measurement=measurements[-1] if measurements else None,
        restarts=[restart for restart in restarts if restart.is_over],
        open_restart=restarts[-1] if restarts and not restarts[-1].is_over else None,
    )


class Descriptors(NamedTuple):
    """The child's ends of the channels."""

    socket: int
    #: A pipe that nobody writes to. It closes when the supervisor dies.
    lifeline: int
    state: int
    journal: int
    output: int
