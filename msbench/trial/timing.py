"""The timed runs of a trial, step by step or as restarts of a black box."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from msbench.config.settings import Stop
from msbench.trial import memory, replay, restarts
from msbench.trial.judge import Bound, Judge
from msbench.trial.outcome import Checkpoint, Outcome, Status
from msbench.trial.run import Launcher, Run
from msbench.trial.stepping import observed, run_steps, verdict
from msbench.trial.watch import Phase

#: A kernel or a module that is first used after the warm-up earns one more run.
_TRIES = 2


@dataclass(frozen=True)
class Timing:
    """Fills in `outcome` as it goes, so that an exception leaves the trace so far."""

    launcher: Launcher
    stop: Stop
    bound: Bound
    outcome: Outcome
    #: Makes the trial's observer from the instance.
    observer: Callable[[Any], Any] | None

    def measure(self) -> Status:
        if not self.launcher.restart:
            status, needs_replay = self._stepwise()
            if needs_replay:
                self._replay()
            return status
        self.launcher.watch.forget()
        status, self.outcome.trace = restarts.search(
            self.launcher.restart, self.stop, self._attempt, self._secure
        )
        return status

    def _stepwise(self) -> tuple[Status, bool]:
        """How the scored run ends, and whether it must be timed again."""
        outcome = self.outcome
        for _ in range(_TRIES):
            outcome.trace.clear()
            self.launcher.watch.forget()
            observer = self.observer and self.observer(self.launcher.prepared.instance)
            with self._timed() as (run, judge):
                steps = observed(run.steps, observer, judge, run.clock) if observer else run.steps
                try:
                    status = run_steps(steps, judge, run.clock, self.stop, self._record)
                finally:
                    outcome.time, outcome.cpu_time = run.clock.time, run.clock.cpu_time
            if not run.clock.cold or status == "timeout":
                break
        outcome.time = outcome.time if status == "finished" else None
        if status != "diverged":
            # A step that the budget cut short has spent queries since the last answer.
            outcome.trace[-1] = _extended(outcome.trace[-1], judge.meter() | _seen(observer, run))
        return status, status in ("solved", "finished") and replay.is_needed(run, outcome.trace)

    def _replay(self) -> None:
        outcome, scored = self.outcome, self.outcome.trace[-1]
        with self._timed() as (run, judge):
            outcome.trace = replay.retimed(outcome.trace, run, judge)
        if outcome.time is not None and outcome.cpu_time is not None:
            # What the solver spent after its last answer stays.
            outcome.time += outcome.trace[-1].time - scored.time
            outcome.cpu_time += outcome.trace[-1].cpu_time - scored.cpu_time

    def _attempt(self, setting: Any) -> tuple[Checkpoint, Status | None]:
        for _ in range(_TRIES):
            with self._timed(setting) as (run, judge), run.clock.running():
                last = deque(run.steps, maxlen=1)
            if not run.clock.cold:
                break
        count, clock = setting if self.launcher.restart == "max_iter" else 1, run.clock
        checkpoint = judge.score(last[0] if last else None, count, clock.time, clock.cpu_time)
        observer = self.observer and self.observer(self.launcher.prepared.instance)
        if observer:  # All that a black box shows is its answer.
            observer.see(judge.checked(last[0]))
        checkpoint = _extended(checkpoint, {"setting": setting} | _seen(observer, run))
        self._record(checkpoint)
        return checkpoint, verdict(judge, checkpoint, clock.limit)

    @contextmanager
    def _timed(self, setting: Any = None) -> Iterator[tuple[Run, Judge]]:
        launcher = self.launcher
        with launcher.run(self.stop.time, setting) as run:
            judge = Judge(launcher.prepared.instance.scorer, self.stop, self.bound, run.view)
            launcher.watch.begin(Phase.SOLVE)
            baseline = memory.restart_peak()
            try:
                yield run, judge
            finally:
                self.outcome.peak_memory = memory.peak_since(baseline)

    def _record(self, checkpoint: Checkpoint) -> None:
        self.outcome.trace.append(checkpoint)
        self.launcher.watch.record(checkpoint)

    def _secure(self, trace: list[Checkpoint]) -> None:
        self.launcher.watch.secure(replace(self.outcome, status="solved", trace=trace))


def _seen(observer: Any, run: Run) -> dict[str, float]:
    if hasattr(observer, "finish"):
        observer.finish(run.view)
    return observer.metrics() if observer else {}


def _extended(checkpoint: Checkpoint, metrics: dict[str, Any]) -> Checkpoint:
    return checkpoint._replace(
        metrics=checkpoint.metrics | {k: float(v) for k, v in metrics.items()}
    )


def measure_repeatedly(timing: Timing) -> None:
    """Time a trial `stop.repeats` times, and keep the run whose time is the median."""
    outcome, runs = timing.outcome, []
    for _ in range(timing.stop.repeats):
        outcome.trace = []
        outcome.status = timing.measure()
        if outcome.status not in ("solved", "finished"):
            return
        runs.append(replace(outcome))
    if len(runs) > 1:
        runs.sort(key=lambda run: run.final.time)
        vars(outcome).update(vars(runs[(len(runs) - 1) // 2]))
        ends = {"time_min": runs[0].final.time, "time_max": runs[-1].final.time}
        outcome.trace[-1] = _extended(outcome.trace[-1], ends)
