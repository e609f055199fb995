"""Drive a solver that yields its answers. One that returns an answer is a run of one step."""

import math
from dataclasses import replace

from msbench.model.measurement import Measurement
from msbench.model.status import Status
from msbench.trial import observing
from msbench.trial.checkpoints import StepLimits, run_steps
from msbench.trial.failures import PLUGIN_ERRORS
from msbench.trial.strategies import second_run
from msbench.trial.strategies.base import TRIES, Strategy


class Steps(Strategy):
    """Scores the solver at checkpoints, until it reaches the target, ends or spends a budget."""

    def _measure(self) -> Measurement:
        self._warm_up(self._launcher)
        self._forget_trace()
        scored, was_cold = self._scored_run()
        for _ in range(TRIES - 1):
            if was_cold and scored.status is not Status.TIMEOUT:
                self._forget_trace()
                scored, was_cold = self._scored_run()
        is_biased = second_run.is_needed(scored, self._launcher.built.size)
        return self._timed_again(scored) if is_biased else scored

    def _scored_run(self) -> tuple[Measurement, bool]:
        """Measure one run, and say whether it had to compile or import something."""
        scoring, observer = self._new_scoring(), self._new_observer()
        limits = StepLimits(self._trial.budget.steps, self._trial.protocol.spacing)
        with self._timed_run(self._launcher, {}, self._trial.budget.time) as run:
            try:
                status = run_steps(run, scoring, limits, self._record, observer)
            finally:
                self._ended_at = run.clock.reading
        trace = list(self._trace)
        if status is not Status.DIVERGED:
            # A step that the budget cut short has spent queries since the last answer.
            trace[-1] = trace[-1].with_metrics(
                {**run.queries(), **observing.conclude(observer, run)}
            )
        measurement = Measurement(
            status=status,
            trace=tuple(trace),
            ended_at=run.clock.reading if status is Status.FINISHED else None,
            peak_memory=self._peak_memory,
            counts_steps=run.yields,
            disturbed=run.clock.disturbed,
            time_needed=math.inf if status is Status.TIMEOUT else run.clock.time,
        )
        return measurement, run.clock.cold

    def _timed_again(self, scored: Measurement) -> Measurement:
        """Take the times from a run without scoring. Nothing that it does can fail the trial."""
        self._journal.keep_measurement(scored)
        try:
            with self._timed_run(self._launcher, {}, self._trial.budget.time) as run:
                retimed = second_run.retimed(scored, run, self._new_scoring())
        except PLUGIN_ERRORS:
            return scored
        return replace(retimed, peak_memory=self._peak_memory) if retimed else scored
