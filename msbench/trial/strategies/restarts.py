"""Rerun a black box cold, with one parameter tightened, to find its loosest sufficient setting.

If it has several methods, each has a search of its own, and the trial is that of the fastest.
"""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

from msbench.model.measurement import Measurement, Restart, Seconds
from msbench.model.status import Status
from msbench.plugins.contract import TIGHT_SETTINGS
from msbench.trial import observing
from msbench.trial.failures import PLUGIN_ERRORS, ended_by
from msbench.trial.launcher import Launcher
from msbench.trial.strategies.base import TRIES, Strategy
from msbench.trial.strategies.search import TOTAL_BUDGET, Search

_MOST_ITERATIONS = 2**31 - 1
#: A method's run is given up at this multiple of the time in which another has succeeded.
_PATIENCE = 2
#: No run begins after all methods together have taken this multiple of `stop.time`.
_ALL_METHODS = 6
#: The next method is taken up when the runs of the others take this share of `stop.time`.
_HEAD_START = 0.03


class Restarts(Strategy):
    """Runs the searches in turn, always the one whose next run should be the shortest."""

    #: The parameter, and the ratio of two settings at which a bisection ends.
    parameter: str
    resolution: float
    #: Whether a setting is a number of the solver's own steps.
    counts_steps: bool

    @abstractmethod
    def _ladder(self) -> Iterator[float]:
        """Yield the settings to try, from loose to tight."""

    @abstractmethod
    def _middle(self, loose: float, tight: float) -> float:
        """Give the setting halfway between two others, on a logarithmic scale."""

    @classmethod
    def reference_settings(cls, aim: float) -> list[Mapping[str, Any]]:
        return [{cls.parameter: TIGHT_SETTINGS[cls.parameter]}]

    def _measure(self) -> Measurement:
        launchers, limit = self._launcher.for_each_method(), self._trial.budget.time
        searches = {method: Search(self._ladder(), self._between, limit) for method in launchers}
        for run in self._earlier_restarts:
            searches[run.method].add(run)
        while _time_spent(searches) <= _ALL_METHODS * limit and (turn := _next_turn(searches)):
            method, setting, rivals_time = turn
            seconds = min(limit, _PATIENCE * rivals_time)
            run = self._restart(launchers[method], Restart(method, setting), seconds)
            self._monitor.keep_restart(run)
            searches[method].add(run)
        return self._measurement(searches)

    def _between(self, loose: float, tight: float) -> float | None:
        middle = self._middle(loose, tight)
        are_close = middle in (loose, tight) or max(loose / tight, tight / loose) <= self.resolution
        return None if are_close else middle

    def _restart(self, launcher: Launcher, begun: Restart, seconds: float) -> Restart:
        self._monitor.keep_restart(begun)  # If the process dies now, this run is to blame.
        try:
            self._warm_up(launcher)
            for _ in range(TRIES):
                restart, was_cold = self._scored(launcher, begun, seconds)
                if not was_cold:
                    break
        except PLUGIN_ERRORS as error:
            return begun.failed(ended_by(error, self._monitor))
        return restart

    def _scored(self, launcher: Launcher, begun: Restart, seconds: float) -> tuple[Restart, bool]:
        """Measure one run, and say whether it had to compile or import something."""
        setting = {self.parameter: begun.setting}
        with self._timed_run(launcher, setting, seconds) as run, run.clock.running():
            run.advance()
        scoring, observer = self._new_scoring(), self._new_observer()
        steps = int(begun.setting) if self.counts_steps else 1
        checkpoint = scoring.score(run.answer, steps, run.clock.reading)
        if observer:  # All that a black box shows is its answer.
            observer.see(scoring.checked(run.answer))
        more = {**run.queries(), "setting": begun.setting, **observing.conclude(observer, run)}
        restart = begun._replace(
            ending=scoring.ending(checkpoint, seconds),
            time=checkpoint.time,
            checkpoint=checkpoint.with_metrics(more),
            peak_memory=self._peak_memory,
            disturbed=run.clock.disturbed,
        )
        return restart, run.clock.cold

    def _measurement(self, searches: dict[str, Search]) -> Measurement:
        tried = [search for search in searches.values() if search.made]
        search = min(tried, key=_standing)
        status, last = search.outcome()
        runs = [*(miss for miss in search.misses if miss is not last), last]
        needed = max(_time_spent(searches) / _ALL_METHODS, *map(_time_needed, tried))
        is_cut_short = needed > self._trial.budget.time
        # Only the last run's time counts, unless lost time made the search end early.
        counted = search.made if is_cut_short else [last]
        return Measurement(
            status=status,
            message="; ".join(filter(None, [last.message, *_failures_beside(search, tried)])),
            traceback=last.traceback,
            trace=tuple(run.checkpoint for run in runs if run.checkpoint),
            ended_at=Seconds(last.time, math.nan) if last.time and not last.checkpoint else None,
            peak_memory=last.peak_memory,
            counts_steps=self.counts_steps,
            method=last.method if status is not Status.UNSUPPORTED else "",
            disturbed=any(run.disturbed for run in counted),
            time_needed=math.inf if is_cut_short else needed,
        )


def _time_spent(searches: dict[str, Search]) -> float:
    return sum(run.time for search in searches.values() for run in search.made)


def _next_turn(searches: dict[str, Search]) -> tuple[str, float, float] | None:
    """Choose a method and its setting, with the time of the best success of any other method."""
    turns = []
    for method, search in searches.items():
        successes = (s.best.time for s in searches.values() if s.best and s is not search)
        rivals_time, setting = min(successes, default=math.inf), search.next_setting()
        if setting is not None and search.least_time < rivals_time:
            turns.append((method, setting, rivals_time))

    def expected_time(turn: tuple[str, float, float]) -> float:
        # A first run may be long, so it is put off for a while, until a success sets it a limit.
        search = searches[turn[0]]
        return search.expected_time if search.made else _HEAD_START * search.time_limit

    return min(turns, key=expected_time, default=None)


def _standing(search: Search) -> tuple[int, float]:
    """Give a key that sorts the better of two finished searches first."""
    status, last = search.outcome()
    if status is Status.SOLVED:
        return 0, last.time
    if status in (Status.FINISHED, Status.TIMEOUT):
        errors = [run.checkpoint.error for run in search.made if run.checkpoint]
        return 1, min((error for error in errors if not math.isnan(error)), default=math.inf)
    return 3 if status is Status.UNSUPPORTED else 2, 0.0


def _failures_beside(chosen: Search, searches: list[Search]) -> Iterator[str]:
    """Describe the other methods that failed, since one of them might have been the best."""
    for status, last in (search.outcome() for search in searches if search is not chosen):
        if status.is_failure:
            yield f"its method {last.method} failed: {last.message}"


def _time_needed(search: Search) -> float:
    """Give the least `stop.time` that would have left a search as it was."""
    times = [run.time for run in search.made]
    was_killed_early = any(run.ending is Status.TIMEOUT and not run.time for run in search.made)
    return math.inf if was_killed_early else max(*times, sum(times) / TOTAL_BUDGET)


class ToleranceRestarts(Restarts):
    """For `@solver(restart="tol")`."""

    parameter, resolution, counts_steps = "tol", 1.5, False

    @classmethod
    def warm_up_setting(cls) -> Mapping[str, Any]:
        return {"tol": 1.0}

    @classmethod
    def reference_settings(cls, aim: float) -> list[Mapping[str, Any]]:
        tight = super().reference_settings(aim)
        return [{"tol": aim}, *tight] if aim > TIGHT_SETTINGS["tol"] else tight

    def _ladder(self) -> Iterator[float]:
        return (10.0**-k for k in range(17))

    def _middle(self, loose: float, tight: float) -> float:
        return math.sqrt(loose * tight)


class IterationRestarts(Restarts):
    """For `@solver(restart="max_iter")`."""

    parameter, resolution, counts_steps = "max_iter", 1.1, True

    @classmethod
    def warm_up_setting(cls) -> Mapping[str, Any]:
        return {"max_iter": 1}

    def _ladder(self) -> Iterator[float]:
        setting, most = 1, min(self._trial.budget.steps or _MOST_ITERATIONS, _MOST_ITERATIONS)
        while setting < most:
            yield setting
            setting *= 2
        yield most

    def _middle(self, loose: float, tight: float) -> float:
        return round(math.sqrt(loose * tight))
