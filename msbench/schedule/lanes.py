"""Decide which slot gets which trials, so that an instance is built in as few as possible."""

from collections import deque
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from msbench.plan.trials import Trial
from msbench.trial.instances import Bounds


def by_instance(trials: Iterable[Trial]) -> list[list[Trial]]:
    """One instance of each problem and data file comes first, so that a bad file shows early."""
    seen: set[tuple[str, str]] = set()
    first, rest = [], []
    for group in _runs(trials):
        data = group[0].data
        pair = (group[0].problem.name, data.key) if data and data.files else None
        if pair and pair not in seen:
            seen.add(pair)
            first.append(group)
        else:
            rest.append(group)
    return first + rest


def _runs(trials: Iterable[Trial]) -> list[list[Trial]]:
    return [list(group) for _, group in groupby(trials, lambda trial: trial.instance_key)]


class Lanes:
    """A queue for each slot, filled with whole instances.

    A slot with nothing else to do shares another's instance, but only once its bound is known.
    """

    def __init__(self, trials: Iterable[Trial]) -> None:
        self._groups = deque(by_instance(trials))
        self._lanes: dict[object, deque[Trial]] = {}
        #: The instances that have been built, with their lower bounds.
        self.ready: dict[Any, Bounds] = {}

    def take(self, slot: object, count: int) -> list[Trial]:
        lane = self._lanes.setdefault(slot, deque())
        while len(lane) < count and self._groups:
            lane.extend(self._groups.popleft())
        if not lane:
            shared = (x for x in self._lanes.values() if x and x[-1].instance_key in self.ready)
            longest = max(shared, key=len, default=lane)
            lane.extendleft([longest.pop() for _ in range((len(longest) + 1) // 2)])
        return [lane.popleft() for _ in range(min(count, len(lane)))]

    def give_back(self, slot: object, trials: list[Trial], held: Trial | None) -> None:
        """Return trials that were not started. The slot keeps those of its own instance."""
        lane = self._lanes.setdefault(slot, deque())
        key = held.instance_key if held else None
        if held and all(trial.instance_key == key for trial in trials):
            lane.extendleft(reversed(trials))
            return
        runs = _runs([*trials, *lane])
        self._lanes[slot] = deque(runs.pop(0) if runs and runs[0][0].instance_key == key else ())
        self._groups.extendleft(reversed(runs))

    def drop(self, slot: object, trials: list[Trial]) -> None:
        self.give_back(slot, trials, None)
        del self._lanes[slot]
