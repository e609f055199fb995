"""Cut the waiting trials into batches, so that an instance is built in few places."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby

from msbench.model.trial import SeededId, Trial
from msbench.schedule.reports import BATCH_SECONDS
from msbench.trial.monitor import Bounds

_LARGEST_BATCH, _FASTEST_GROWTH = 2000, 16
#: Batches grow to this size only if each trial takes about three milliseconds or less.
_BATCH_OF_TRIVIAL_TRIALS, _TRIALS_IN_A_ROUND = 600, 100


@dataclass(eq=False)
class Lane:
    """A series of batches, each submitted when the last has ended and so has freed its slot."""

    #: How many trials its next batch may have. Short ones share a task, which costs milliseconds.
    size: int = 1

    def resize(self, finished: int, seconds: float) -> None:
        """Fit the size to the pace of a batch that has ended."""
        fitting = round(finished * BATCH_SECONDS / seconds)
        self.size = max(1, min(fitting, _FASTEST_GROWTH * self.size, _LARGEST_BATCH))


def by_instance(trials: Iterable[Trial]) -> list[list[Trial]]:
    """Group the trials by instance.

    One instance of each problem and data file comes first, so that a bad file shows early.
    """
    seen: set[tuple[str, str]] = set()
    first, rest = [], []
    for group in _consecutive_groups(trials):
        problem, data = group[0].calls.problem, group[0].calls.data
        if data and data.files and (problem.name, data.id) not in seen:
            seen.add((problem.name, data.id))
            first.append(group)
        else:
            rest.append(group)
    return first + rest


def _consecutive_groups(trials: Iterable[Trial]) -> list[list[Trial]]:
    return [list(group) for _, group in groupby(trials, lambda trial: trial.instance)]


class WorkQueue:
    """The trials that have not started. Each lane reserves those of whole instances.

    A lane with nothing else to do shares another's instance, but only once its bound is known.
    """

    def __init__(self, trials: list[Trial], is_wanted: Callable[[Trial], bool]) -> None:
        self._is_wanted = is_wanted
        self._unreserved = deque(by_instance(trials))
        self._reserved: dict[Lane, deque[Trial]] = defaultdict(deque)
        self.waiting = len(trials)
        #: The instances that have been built, with their lower bounds.
        self.built: dict[SeededId, Bounds] = {}

    def take(self, lane: Lane, slots: int) -> list[Trial]:
        """Cut a lane's next batch, and drop the trials that are no longer wanted."""
        # Near the end, each slot gets its share, unless that is too little to be worth a task.
        count = min(lane.size, max(math.ceil(self.waiting / slots), lane.size // 20))
        while self.waiting and (taken := self._take(lane, count)):
            self.waiting -= len(taken)
            if wanted := [trial for trial in taken if self._is_wanted(trial)]:
                return _in_longer_turns(wanted) if lane.size >= _BATCH_OF_TRIVIAL_TRIALS else wanted
        return []

    def _take(self, lane: Lane, count: int) -> list[Trial]:
        reserved = self._reserved[lane]
        while len(reserved) < count and self._unreserved:
            reserved.extend(self._unreserved.popleft())
        if not reserved:
            shareable = (r for r in self._reserved.values() if r and r[-1].instance in self.built)
            longest = max(shareable, key=len, default=reserved)
            reserved.extendleft([longest.pop() for _ in range((len(longest) + 1) // 2)])
        return [reserved.popleft() for _ in range(min(count, len(reserved)))]

    def give_back(self, lane: Lane, trials: list[Trial], instance: SeededId | None) -> None:
        """Take back trials that were not started. The lane keeps those of the instance it holds."""
        self.waiting += len(trials)
        reserved = self._reserved[lane]
        if instance and all(trial.instance == instance for trial in trials):
            reserved.extendleft(reversed(trials))
            return
        groups = _consecutive_groups([*trials, *reserved])
        keeps_first = bool(groups) and groups[0][0].instance == instance
        self._reserved[lane] = deque(groups.pop(0) if keeps_first else ())
        self._unreserved.extendleft(reversed(groups))

    def drop(self, lane: Lane, trials: list[Trial]) -> None:
        """Forget a lane, and take back these trials and all that it had reserved."""
        self.give_back(lane, trials, None)
        del self._reserved[lane]


def _in_longer_turns(trials: list[Trial]) -> list[Trial]:
    """Let each solver run several trials in a row, in rounds of a tenth of a second or so.

    Changing from one solver's process to another's costs as much as a trivial trial.
    """
    ordered: list[Trial] = []
    for start in range(0, len(trials), _TRIALS_IN_A_ROUND):
        by_solver: dict[str, list[Trial]] = defaultdict(list)
        for trial in trials[start : start + _TRIALS_IN_A_ROUND]:
            by_solver[trial.calls.solver.name].append(trial)
        ordered += [trial for own in by_solver.values() for trial in own]
    return ordered
