"""What every way of running trials gives back."""

from typing import Any, NamedTuple

from msbench.errors import InputError
from msbench.plan.trials import Trial
from msbench.trial.outcome import Outcome


class Finished(NamedTuple):
    """A trial with its outcome, or with the bad input that it met, and the machine it ran on."""

    trial: Trial
    outcome: Outcome | InputError
    machine: dict[str, Any]
