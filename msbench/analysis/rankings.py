"""The built-in rankings, and the one that any column of the results gives."""

import math
from collections import defaultdict
from collections.abc import Sequence

from msbench.model.record import TrialRecord
from msbench.model.status import Status
from msbench.plugins.declare import ranking
from msbench.plugins.ranking import Ranking, TraceReader

#: The columns that say what a trial spent. Any other says what it achieved.
COSTS = ("time", "cpu_time", "time_min", "time_max", "steps", "queries", "peak_memory")


@ranking
class Time(Ranking):
    """The time to the target."""

    def succeeded(self, trial: TrialRecord) -> bool:
        return trial.status is Status.SOLVED


@ranking
class NearBest(Ranking):
    """The time to within `margin` of the best objective that any solver found on the instance.

    On a nonconvex problem, the time to the target would let the nearest poor stationary point win.
    """

    success = "near best"
    shortfall = "objective"

    def __init__(self, margin: float) -> None:
        super().__init__(margin)
        self.caption = f"time to within {100 * margin:g}% of the best objective found"

    def succeeded(self, trial: TrialRecord) -> bool:
        return trial.status.is_complete

    def scores(self, trials: Sequence[TrialRecord], read_traces: TraceReader) -> list[float]:
        traces = read_traces(trials)
        best: dict[str, float] = defaultdict(lambda: math.inf)
        for trial in trials:
            for point in traces[trial.number]:
                best[trial.instance] = min(best[trial.instance], point.objective)

        def time_to_best(trial: TrialRecord) -> float:
            if not has_an_answer(trial):
                return math.inf
            level = best[trial.instance] + self.margin * abs(best[trial.instance])
            times = [point.time for point in traces[trial.number] if point.objective <= level]
            limit = trial.configuration.budget.time
            return min((time for time in times if time <= limit), default=math.inf)

        return [time_to_best(trial) for trial in trials]

    def lost(self, before: TrialRecord, after: TrialRecord) -> bool:
        was_stationary = before.status is Status.SOLVED
        return super().lost(before, after) or (was_stationary and after.status is not Status.SOLVED)

    def compared_columns(self, least_effect: float) -> dict[str, float]:
        return super().compared_columns(least_effect) | {"objective": self.margin}


@ranking
class Recovery(Ranking):
    """Whether the last answer has the exact support, and then its time."""

    success = "exact"
    caption = "exact support, then time"
    shortfall = "distance"
    successes_first = True

    def succeeded(self, trial: TrialRecord) -> bool:
        return trial.status.is_complete and trial.value("support_recovered") == 1


class Cost(Ranking):
    """What it took to reach the target, such as the steps. A trial that missed has no score."""

    def __init__(self, column: str, margin: float) -> None:
        super().__init__(margin)
        self.quantity = column
        self.caption = f"{column} to the target"

    def exclusion(self, trial: TrialRecord) -> str:
        if self.quantity == "steps" and not trial.counts_steps:
            return super().exclusion(trial) or "showing no steps"
        return super().exclusion(trial)

    def succeeded(self, trial: TrialRecord) -> bool:
        has_no_target = trial.status is Status.FINISHED and math.isnan(trial.value("error"))
        ended_well = trial.status is Status.SOLVED or has_no_target
        return ended_well and not math.isnan(self.score(trial))


class ValueAtEnd(Ranking):
    """A column's value at the last answer. The time limit is then a budget like any other."""

    success = "ended"
    at_budget = True

    def __init__(self, column: str, margin: float) -> None:
        super().__init__(margin)
        self.quantity = column
        self.caption = f"{column} at the end"

    def succeeded(self, trial: TrialRecord) -> bool:
        return has_an_answer(trial) and self.score(trial) < math.inf


def by_column(column: str, margin: float) -> Ranking:
    """Make the ranking for `rank=COLUMN`."""
    return Cost(column, margin) if column in COSTS else ValueAtEnd(column, margin)


def has_an_answer(trial: TrialRecord) -> bool:
    """Whether a trial's last answer stands, though it may be short of the target."""
    return trial.status.is_complete or trial.status is Status.TIMEOUT
