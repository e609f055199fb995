"""Decide which worker gets which trials, so that few workers build each instance."""

from collections import deque
from collections.abc import Iterable
from itertools import groupby

from msbench.plan.trials import Trial


def files_first(trials: Iterable[Trial]) -> list[Trial]:
    """Move one trial of each problem and data file to the front, so that a bad file shows early."""
    seen: set[tuple[str, str]] = set()
    first, rest = [], []
    for trial in trials:
        pair = (trial.problem.name, trial.data.key) if trial.data and trial.data.files else None
        if pair and pair not in seen:
            seen.add(pair)
            first.append(trial)
        else:
            rest.append(trial)
    return first + rest


class Lanes:
    """A queue for each worker, filled with whole instances, and stolen from when none is left."""

    def __init__(self, trials: Iterable[Trial]) -> None:
        self._groups = (list(group) for _, group in groupby(trials, lambda t: t.instance_key))
        self._lanes: dict[str, deque[Trial]] = {}

    def take(self, worker: str, count: int) -> list[Trial]:
        lane = self._lanes.setdefault(worker, deque())
        while len(lane) < count and (group := next(self._groups, None)):
            lane.extend(group)
        if not lane:
            longest = max(self._lanes.values(), key=len)
            lane.extendleft([longest.pop() for _ in range((len(longest) + 1) // 2)])
        return [lane.popleft() for _ in range(min(count, len(lane)))]

    def give_back(self, worker: str, trials: list[Trial]) -> None:
        self._lanes[worker].extendleft(reversed(trials))
