"""Run each of a trial's `stop.repeats` apart, and make one measurement of them.

The solvers of an instance then take turns, so that a drift in the machine's speed favours none.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import groupby

from msbench.model.measurement import Measurement
from msbench.model.trial import Trial
from msbench.schedule.updates import Finished


def interleaved(trials: list[Trial]) -> list[Trial]:
    """List each trial once for each repeat, in rounds over the solvers of one instance and seed.

    Each round starts with another solver, so that none is always first.
    """
    ordered: list[Trial] = []
    round_number = 0
    for _, same in groupby(trials, lambda trial: (trial.instance, trial.seed)):
        group = list(same)
        for repeat in range(max(trial.protocol.repeats for trial in group)):
            due = [trial for trial in group if trial.protocol.repeats > repeat]
            first, round_number = round_number % len(due), round_number + 1
            ordered += due[first:] + due[:first]
    return ordered


class Repeats:
    """Collects the repeats of each trial, until the trial is settled."""

    def __init__(self) -> None:
        self._collected: dict[Trial, list[Finished]] = defaultdict(list)
        self._cut_short: set[Trial] = set()

    def is_wanted(self, trial: Trial) -> bool:
        """Whether a trial's next repeat should run. After one that ends badly, none does."""
        return trial not in self._cut_short

    def settle(self, repeat: Finished) -> Finished | None:
        """Take a repeat, and give the finished trial if that settles it."""
        trial = repeat.trial
        if trial.protocol.repeats == 1:
            return repeat
        if trial in self._cut_short:  # It was already under way on another worker.
            return None
        if not repeat.measurement.status.is_complete:
            self._cut_short.add(trial)
            self._collected.pop(trial, None)
            return repeat
        self._collected[trial].append(repeat)
        if len(self._collected[trial]) < trial.protocol.repeats:
            return None
        # A cluster may have run them on several CPU models, whose times are never pooled.
        by_machine: dict[str, list[Finished]] = defaultdict(list)
        for item in self._collected.pop(trial):
            by_machine[item.machine.id].append(item)
        alike = max(by_machine.values(), key=len)
        return Finished(trial, median_of([item.measurement for item in alike]), alike[0].machine)


def median_of(repeats: list[Measurement]) -> Measurement:
    """Keep the repeat whose time is the median, with the least and the greatest time."""
    ordered = sorted(repeats, key=lambda repeat: repeat.final.time)
    median = ordered[(len(ordered) - 1) // 2]
    ends = {"time_min": ordered[0].final.time, "time_max": ordered[-1].final.time}
    return replace(
        median,
        trace=(*median.trace[:-1], median.trace[-1].with_metrics(ends)),
        data_description=max(repeat.data_description for repeat in repeats),
        warm_up_needed=max(repeat.warm_up_needed for repeat in repeats),
        time_needed=max(repeat.time_needed for repeat in repeats),
    )
