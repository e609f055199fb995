"""What every way of running trials gives back."""

from dataclasses import dataclass, field
from typing import NamedTuple

from msbench.errors import InputError
from msbench.model.identities import Machine
from msbench.model.measurement import Measurement
from msbench.model.trial import Trial


class Finished(NamedTuple):
    """A trial with its measurement, and the machine that it ran on."""

    trial: Trial
    measurement: Measurement
    machine: Machine


@dataclass
class Update:
    """What has happened since the last update."""

    finished: list[Finished] = field(default_factory=list)
    #: How many trials can run at once, and what the sweep waits for, if anything.
    slots: int = 1
    waiting: str = ""
    notices: list[str] = field(default_factory=list)
    #: Whether a signal has come. If it was a hang-up, there is no terminal to write to.
    is_stopping: bool = False
    #: The bad input that a trial met. It ends the sweep, once the finished trials are stored.
    error: InputError | None = None
