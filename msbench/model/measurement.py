"""What running a trial gives: how it ended, and the scores on the way."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from msbench.model.columns import SCORE_COLUMNS
from msbench.model.status import Status

#: Where a lower bound came from: a reference solver, or the dual points of the trial's answers.
BoundSource = Literal["reference", "answers"]


class Checkpoint(NamedTuple):
    """The score of one answer, and what the solver had spent on it. NaN stands for unknown."""

    steps: int = 0
    time: float = math.nan
    cpu_time: float = math.nan
    objective: float = math.nan
    lower_bound: float = math.nan
    error: float = math.nan
    metrics: Mapping[str, float] = {}
    #: The answer itself, as `answers.packed` gives it, if it is to be kept.
    answer: bytes | None = None

    def value(self, column: str) -> float:
        """The number in a column, which is a field or a metric, or NaN if there is none."""
        if column in SCORE_COLUMNS:
            return getattr(self, column)
        return self.metrics.get(column, math.nan)

    def with_metrics(self, more: Mapping[str, float]) -> "Checkpoint":
        """A copy that also has these metrics."""
        added = {name: float(value) for name, value in more.items()}
        return self._replace(metrics={**self.metrics, **added})


Trace = tuple[Checkpoint, ...]


class Seconds(NamedTuple):
    """A reading of the solver's clock."""

    time: float
    cpu_time: float


@dataclass(frozen=True)
class Measurement:
    """All that is learnt by running a trial. A `Strategy` makes it, and the runner completes it."""

    status: Status
    message: str = ""
    trace: Trace = ()
    #: The clock at the end of the run, if that came after the last checkpoint.
    ended_at: Seconds | None = None
    peak_memory: int | None = None
    #: Whether `steps` counts the solver's own steps. A black box may show none.
    counts_steps: bool = True
    #: The method that was the best, if the solver left that choice to the harness.
    method: str = ""
    #: Whether the machine took so much time from the solver that its times are in doubt.
    disturbed: bool = False

    #: The least `stop.time`, and the least limit on the warm-up, that would have changed nothing.
    #: They are infinite if the limit did cut something short.
    time_needed: float = math.inf
    warm_up_needed: float = math.inf

    bound: BoundSource | None = None
    #: How many of the problem's reference solvers were tried for the lower bound.
    references_tried: int = 0
    #: Whether the instance was drawn from the global generators, and so depends on the seed.
    drew_from_globals: bool = False
    #: Whether the trial ended while its instance was made, as any other solver's would.
    lacks_instance: bool = False
    #: What the data file held, if this trial was the one that read it.
    data_description: str = ""
    traceback: str = ""
    output: str = ""

    @property
    def final(self) -> Checkpoint:
        """The last score, with the times to the end of the run."""
        last = self.trace[-1] if self.trace else Checkpoint()
        if self.ended_at is None:
            return last
        return last._replace(time=self.ended_at.time, cpu_time=self.ended_at.cpu_time)

    @property
    def answer(self) -> bytes | None:
        """The answer that was scored last, if it was kept."""
        return self.trace[-1].answer if self.trace else None

    def with_answer(self, answer: bytes | None) -> "Measurement":
        """A copy in which the last checkpoint has this answer, and no other has one."""
        if not self.trace:
            return self
        *earlier, last = (point._replace(answer=None) for point in self.trace)
        return replace(self, trace=(*earlier, last._replace(answer=answer)))


class Restart(NamedTuple):
    """One run of a black box. Until it is over, it has neither an ending nor a checkpoint."""

    method: str
    setting: float
    #: It has none if it only missed the target.
    ending: Status | None = None
    time: float = 0.0
    #: It has none if it failed or was killed, and then has a message.
    checkpoint: Checkpoint | None = None
    peak_memory: int | None = None
    disturbed: bool = False
    message: str = ""
    traceback: str = ""

    @property
    def is_over(self) -> bool:
        return self.ending is not None or self.checkpoint is not None

    def failed(self, failure: Measurement) -> "Restart":
        """Give this run as it is after a failure, or a kill."""
        return self._replace(
            ending=failure.status,
            time=failure.ended_at.time if failure.ended_at else 0.0,
            peak_memory=failure.peak_memory,
            disturbed=failure.disturbed,
            message=failure.message,
            traceback=failure.traceback,
        )
