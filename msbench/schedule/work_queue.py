"""Decide which slot gets which trials, so that an instance is built in as few as possible."""

from collections import deque
from collections.abc import Callable, Iterable
from itertools import groupby

from msbench.model.trial import SeededId, Trial
from msbench.trial.monitor import Bounds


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
    """The trials that have not started. Each slot reserves those of whole instances.

    A slot with nothing else to do shares another's instance, but only once its bound is known.
    """

    def __init__(self, trials: Iterable[Trial], is_wanted: Callable[[Trial], bool]) -> None:
        self._is_wanted = is_wanted
        self._unreserved = deque(by_instance(trials))
        self._reserved: dict[object, deque[Trial]] = {}
        #: The instances that have been built, with their lower bounds.
        self.built: dict[SeededId, Bounds] = {}

    def take(self, slot: object, count: int) -> list[Trial]:
        """Hand a slot at most this many trials, and drop those that are no longer wanted."""
        while taken := self._take(slot, count):
            if wanted := [trial for trial in taken if self._is_wanted(trial)]:
                return wanted
        return []

    def _take(self, slot: object, count: int) -> list[Trial]:
        reserved = self._reserved.setdefault(slot, deque())
        while len(reserved) < count and self._unreserved:
            reserved.extend(self._unreserved.popleft())
        if not reserved:
            shareable = (r for r in self._reserved.values() if r and r[-1].instance in self.built)
            longest = max(shareable, key=len, default=reserved)
            reserved.extendleft([longest.pop() for _ in range((len(longest) + 1) // 2)])
        return [reserved.popleft() for _ in range(min(count, len(reserved)))]

    def give_back(self, slot: object, trials: list[Trial], instance: SeededId | None) -> None:
        """Take back trials that were not started. The slot keeps those of the instance it holds."""
        reserved = self._reserved.setdefault(slot, deque())
        if instance and all(trial.instance == instance for trial in trials):
            reserved.extendleft(reversed(trials))
            return
        groups = _consecutive_groups([*trials, *reserved])
        keeps_first = bool(groups) and groups[0][0].instance == instance
        self._reserved[slot] = deque(groups.pop(0) if keeps_first else ())
        self._unreserved.extendleft(reversed(groups))

    def drop(self, slot: object, trials: list[Trial]) -> None:
        """Forget a slot, and take back these trials and all that it had reserved."""
        self.give_back(slot, trials, None)
        del self._reserved[slot]
