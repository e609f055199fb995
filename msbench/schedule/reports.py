"""What the driver gives a task, and what a worker tells it through Dask's events meanwhile."""

import pickle
import zlib
from typing import NamedTuple

from msbench.errors import InputError
from msbench.model.call import File
from msbench.model.guest import Part
from msbench.model.measurement import Measurement
from msbench.model.trial import SeededId, Trial
from msbench.trial.monitor import Bounds

#: No trial of a batch starts later than this. The driver makes batches that take about as long.
BATCH_SECONDS = 2.0


class Offered(NamedTuple):
    """A trial of a batch, with what other slots have found out about its instance."""

    trial: Trial
    bounds: Bounds
    #: How the trial ends, if its instance is known to fail.
    failure: Measurement | None


class Measured(NamedTuple):
    """A trial has finished. Each batch numbers its trials from zero."""

    batch: int
    position: int
    measurement: Measurement


class GaveBack(NamedTuple):
    """A batch will not start some of its trials, counted from its end, so they can go elsewhere."""

    batch: int
    trials: int


class Built(NamedTuple):
    """Instances have been built, and these are their lower bounds."""

    bounds: dict[SeededId, Bounds]


class NeedsFile(NamedTuple):
    """A batch waits for a data file or an environment. This is repeated until that has come."""

    file: File | Part


class MetBadInput(NamedTuple):
    """A trial has met bad input, which ends the sweep."""

    error: InputError


class Closed(NamedTuple):
    """The worker has left the sweep: for this fault, or else because it was idle."""

    fault: str


Event = Measured | GaveBack | Built | NeedsFile | MetBadInput | Closed


class Report(NamedTuple):
    """All that has happened on one worker since its last report."""

    worker: str
    #: The batches that it had in that time. To be listed here is their sign of life.
    batches: list[int]
    events: list[Event]
    is_compiling: bool

    def packed(self) -> bytes:
        """Give it as bytes. They are compressed, since the scheduler keeps its latest events."""
        return zlib.compress(pickle.dumps(self), level=1)

    @staticmethod
    def unpacked(message: bytes) -> "Report":
        return pickle.loads(zlib.decompress(message))
