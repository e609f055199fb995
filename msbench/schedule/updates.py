"""What every way of running trials gives back."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msbench.errors import InputError
from msbench.plan.trials import Trial
from msbench.trial.outcome import Outcome


class Finished(NamedTuple):
    """A trial with its outcome, or with the bad input that it met, and the machine it ran on."""

    trial: Trial
    outcome: Outcome | InputError
    machine: dict[str, Any]


@dataclass
class Update:
    """What has happened since the last one."""

    finished: list[Finished] = field(default_factory=list)
    #: How many trials can run at once, and what the sweep waits for, if anything.
    slots: int = 1
    waiting: str = ""
    notices: list[str] = field(default_factory=list)
