"""Rerun a black box cold, with one parameter tightened, to find its loosest sufficient setting."""

import math
from abc import abstractmethod
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from msbench.model.measurement import Checkpoint, Measurement
from msbench.model.status import Status
from msbench.plugins.contract import TIGHT_SETTINGS
from msbench.trial import observing
from msbench.trial.failures import PLUGIN_ERRORS
from msbench.trial.strategies.base import TRIES, Strategy

#: All restarts together may take this many times `stop.time`, and the last may add one more.
_TOTAL_BUDGET = 3
_MOST_ITERATIONS = 2**31 - 1


class _Attempt(NamedTuple):
    """One run of a black box. It has no `ending` if it only missed the target."""

    setting: float
    checkpoint: Checkpoint
    ending: Status | None
    peak_memory: int | None
    disturbed: bool


class Restarts(Strategy):
    """Tightens the parameter until a run succeeds, and then bisects for a looser success."""

    #: The parameter, and the ratio of two settings at which the bisection ends.
    parameter: str
    resolution: float
    #: Whether a setting is a number of the solver's own steps.
    counts_steps: bool

    @abstractmethod
    def _ladder(self) -> Iterator[float]:
        """Yield the settings to try, from loose to tight."""

    @abstractmethod
    def _between(self, loose: float, tight: float) -> float:
        """Give the setting halfway between two others, on a logarithmic scale."""

    @classmethod
    def reference_setting(cls) -> Mapping[str, Any]:
        return {cls.parameter: TIGHT_SETTINGS[cls.parameter]}

    def _measure(self) -> Measurement:
        misses: list[_Attempt] = []
        for setting in self._ladder():
            attempt = self._attempt(setting)
            if attempt.ending is Status.SOLVED:
                return self._bisect(misses, attempt)
            misses.append(attempt)
            if attempt.ending or self._is_out_of_time():
                return self._measurement(attempt.ending or Status.TIMEOUT, misses)
        return self._measurement(Status.FINISHED, misses)

    def _bisect(self, misses: list[_Attempt], best: _Attempt) -> Measurement:
        """Look for a looser setting that suffices. No failure here can undo the success."""
        while misses and not self._is_out_of_time():
            loose, tight = misses[-1].setting, best.setting
            middle = self._between(loose, tight)
            if middle in (loose, tight) or max(loose / tight, tight / loose) <= self.resolution:
                break
            self._monitor.keep_measurement(self._measurement(Status.SOLVED, [*misses, best]))
            try:
                attempt = self._attempt(middle)
            except PLUGIN_ERRORS:
                break
            if attempt.ending is Status.SOLVED:
                best = attempt
            else:
                misses.append(attempt)
        return self._measurement(Status.SOLVED, [*misses, best])

    def _attempt(self, setting: float, tries: int = TRIES) -> _Attempt:
        with self._timed_run({self.parameter: setting}) as run, run.clock.running():
            last = deque(run.steps, maxlen=1)
            answer = run.clock.pause(last[0] if last else None)
        if run.clock.cold and tries > 1:
            run.view = None  # This copy of the data is freed before the next is made.
            return self._attempt(setting, tries - 1)
        scoring, observer = self._new_scoring(), self._new_observer()
        steps = int(setting) if self.counts_steps else 1
        checkpoint = scoring.score(answer, steps, run.clock.reading)
        if observer:  # All that a black box shows is its answer.
            observer.see(scoring.checked(answer))
        more = {**run.queries(), "setting": setting, **observing.conclude(observer, run)}
        checkpoint = checkpoint.with_metrics(more)
        self._record(checkpoint)
        ending = scoring.ending(checkpoint, run.clock.limit)
        return _Attempt(setting, checkpoint, ending, self._peak_memory, run.clock.disturbed)

    def _is_out_of_time(self) -> bool:
        return sum(point.time for point in self._trace) > _TOTAL_BUDGET * self._trial.budget.time

    def _measurement(self, status: Status, attempts: list[_Attempt]) -> Measurement:
        times = [point.time for point in self._trace]
        needed = max(*times, sum(times) / _TOTAL_BUDGET)
        is_cut_short = needed > self._trial.budget.time
        # Only the last attempt's time counts, unless lost time made the search end early.
        counted = attempts if is_cut_short else attempts[-1:]
        return Measurement(
            status=status,
            trace=tuple(attempt.checkpoint for attempt in attempts),
            peak_memory=attempts[-1].peak_memory,
            counts_steps=self.counts_steps,
            disturbed=any(attempt.disturbed for attempt in counted),
            time_needed=math.inf if is_cut_short else needed,
        )


class ToleranceRestarts(Restarts):
    """For `@solver(restart="tol")`."""

    parameter, resolution, counts_steps = "tol", 1.5, False

    @classmethod
    def warm_up_setting(cls) -> Mapping[str, Any]:
        return {"tol": 1.0}

    def _ladder(self) -> Iterator[float]:
        return (10.0**-k for k in range(17))

    def _between(self, loose: float, tight: float) -> float:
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

    def _between(self, loose: float, tight: float) -> float:
        return round(math.sqrt(loose * tight))
