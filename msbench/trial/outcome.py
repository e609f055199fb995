"""How a trial ended, and what was measured on the way."""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Status = Literal[
    "solved", "finished", "timeout", "diverged", "unsupported", "error", "crashed", "out_of_memory"
]
#: These make the command exit with status 1, and are run again when a sweep resumes.
FAILURES: tuple[Status, ...] = ("error", "crashed", "out_of_memory")


class Checkpoint(NamedTuple):
    """The score of one answer, and what the solver had spent on it."""

    steps: int = 0
    time: float = math.nan
    cpu_time: float = math.nan
    objective: float = math.nan
    lower_bound: float = math.nan
    error: float = math.nan
    metrics: dict[str, float] = {}  # noqa: RUF012


@dataclass
class Outcome:
    """One row of results, less the configuration."""

    status: Status
    message: str = ""
    trace: list[Checkpoint] = field(default_factory=list)
    #: Solver seconds to the end, if it came after the last checkpoint.
    time: float | None = None
    cpu_time: float | None = None
    #: Where the lower bound came from: "reference" or "answers".
    bound: str | None = None
    peak_memory: int | None = None
    #: What its data file held, if this trial read it.
    read: str = ""
    traceback: str = ""
    output: str = ""

    @property
    def final(self) -> Checkpoint:
        last = self.trace[-1] if self.trace else Checkpoint()
        if self.time is None:
            return last
        return last._replace(time=self.time, cpu_time=self.cpu_time or math.nan)
