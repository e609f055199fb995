"""The search for a black box's loosest sufficient setting. It only chooses; it runs nothing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from msbench.model.measurement import Restart
from msbench.model.status import Status

#: The runs that end in time may take this many times `stop.time` together, and the last one more.
TOTAL_BUDGET = 3
_MOST_TIMEOUTS = 4


@dataclass
class Search:
    """Tightens the setting until a run succeeds or times out, and then bisects."""

    #: The settings from loose to tight, and the one between two others if they are far apart.
    ladder: Iterator[float]
    between: Callable[[float, float], float | None]
    time_limit: float
    made: list[Restart] = field(default_factory=list)
    #: The runs that ended short of the target, each with a tighter setting than the one before.
    misses: list[Restart] = field(default_factory=list)
    best: Restart | None = None
    #: The run with the loosest setting that has succeeded or timed out.
    _ceiling: Restart | None = None
    _is_broken: bool = False
    _rung: float | None = None

    def __post_init__(self) -> None:
        self._rung = next(self.ladder)

    @property
    def is_out_of_time(self) -> bool:
        times = [run.time for run in self.made if run.ending is not Status.TIMEOUT]
        timeouts = len(self.made) - len(times)
        return sum(times) > TOTAL_BUDGET * self.time_limit or timeouts >= _MOST_TIMEOUTS

    @property
    def least_time(self) -> float:
        """What any success that is still to be found would take at least."""
        return self.misses[-1].time if self.misses else 0.0

    @property
    def expected_time(self) -> float:
        """What the next run is likely to take. Below a timeout, there may well be another."""
        is_below_timeout = self._ceiling is not None and self.best is None
        return self.time_limit if is_below_timeout else self.least_time

    def next_setting(self) -> float | None:
        """Give the setting to try now, or None if the search is over."""
        if self._is_broken or self.is_out_of_time:
            return None
        if self._ceiling is None:
            return self._rung
        return self.between(self.misses[-1].setting, self._ceiling.setting) if self.misses else None

    def add(self, run: Restart) -> None:
        """Take in the run at `next_setting`. No failure can undo a success."""
        self.made.append(run)
        if run.ending is Status.SOLVED:
            self.best = self._ceiling = run
        elif run.ending is Status.TIMEOUT and self.best is None:
            self._ceiling = run
        elif run.ending is None or (self.best and run.checkpoint):
            self.misses.append(run)
            self._rung = next(self.ladder, None)
        else:
            self._is_broken = True

    def outcome(self) -> tuple[Status, Restart]:
        """Say how the search has ended, and give the run that shows it."""
        last = self.made[-1]
        if self.best:
            return Status.SOLVED, self.best
        if self._ceiling:
            return Status.TIMEOUT, self._ceiling
        if self._is_broken and last.ending:
            return last.ending, last
        return Status.FINISHED if self._rung is None else Status.TIMEOUT, last
