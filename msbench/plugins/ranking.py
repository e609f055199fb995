"""The contract of a ranking, which alone says what succeeded and what a trial scores."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence

from msbench.model.measurement import Trace
from msbench.model.record import TrialRecord
from msbench.model.status import Status

#: Reads the traces of some trials, and gives them by the trials' numbers.
TraceReader = Callable[[Sequence[TrialRecord]], Mapping[int, Trace]]


class Ranking(ABC):
    """A rule by which solvers are ranked. A lower score is better.

    Tables, the report, `compare` and asv all ask it. Most rankings define only `succeeded`.
    """

    #: The column that holds a successful trial's score.
    quantity = "time"
    #: A word for what a successful trial has done, and a line that explains the score.
    success = "solved"
    caption = ""
    #: The column that shows how far a trial is from success.
    shortfall = "error"
    #: Whether the score is what a budget bought, and not what the target cost. Trials that ended at
    #: different budgets are then not alike.
    at_budget = False
    #: Whether a table orders solvers by their successes first, and only then by their scores.
    successes_first = False

    def __init__(self, margin: float) -> None:
        #: The value of the key `margin`.
        self.margin = margin

    @property
    def is_timed(self) -> bool:
        """Whether scores are seconds."""
        return self.quantity in ("time", "cpu_time")

    def exclusion(self, trial: TrialRecord) -> str:
        """Say why a trial is neither a success nor a miss, or give "" if it counts."""
        return str(trial.status) if trial.status is Status.UNSUPPORTED else ""

    @abstractmethod
    def succeeded(self, trial: TrialRecord) -> bool:
        """Whether a trial, seen alone, did what this ranking asks of it."""

    def score(self, trial: TrialRecord) -> float:
        """Give the score of a trial that succeeded."""
        return trial.value(self.quantity)

    def scores(self, trials: Sequence[TrialRecord], read_traces: TraceReader) -> list[float]:
        """Score the trials of one table. A miss is infinite.

        A ranking whose scores depend on the rivals, or on the traces, replaces this method.
        """
        return [self.score(trial) if self.succeeded(trial) else math.inf for trial in trials]

    def spent(self, trial: TrialRecord) -> float:
        """Give a number that a miss's true score is known to exceed, or NaN if there is none."""
        return math.nan if self.at_budget or trial.status.is_failure else self.score(trial)

    def lost(self, before: TrialRecord, after: TrialRecord) -> bool:
        """Whether a trial no longer does what it did in an earlier version."""
        return self.succeeded(before) and not self.succeeded(after)

    def compared_columns(self, least_effect: float) -> dict[str, float]:
        """Name the columns that `compare` tests, each with the least change that matters."""
        columns = [self.quantity, "time"] if self.at_budget else [self.quantity, "time", "steps"]
        return dict.fromkeys(columns, least_effect)
