"""What all strategies share: timed runs, and the trace that survives an exception."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from msbench.model.measurement import Checkpoint, Measurement, Restart, Seconds
from msbench.model.status import Status
from msbench.model.trial import Trial
from msbench.trial import memory
from msbench.trial.failures import PLUGIN_ERRORS, ended_by
from msbench.trial.launcher import Launcher
from msbench.trial.monitor import Journal, Phase
from msbench.trial.observing import Observer
from msbench.trial.runs import Run
from msbench.trial.scoring import Bound, Scoring, Target, scoring_for

#: A run that had to compile or import something after the warm-up earns one more try.
TRIES = 2


class Strategy(ABC):
    """One way to drive a solver through a trial. An object of this class measures once."""

    def __init__(
        self,
        trial: Trial,
        launcher: Launcher,
        bound: Bound,
        warm_up: Callable[[Launcher], float],
        earlier_restarts: Sequence[Restart],
    ) -> None:
        """`warm_up` gives the seconds that a solver's warm-up took, now or for an earlier trial.

        `earlier_restarts` were made for this trial by processes that did not survive the last.
        """
        self._trial, self._launcher, self._bound = trial, launcher, bound
        self._monitor, self._earlier_restarts = launcher.monitor, earlier_restarts
        #: Keeps what stands for the trial if this process dies. One point of a path cannot.
        self._journal = Journal() if launcher.built.is_point else launcher.monitor
        self._ensure_warm, self._warm_up_seconds = warm_up, 0.0
        #: What is known so far, in case an exception ends the trial.
        self._trace: list[Checkpoint] = []
        self._peak_memory: int | None = None
        self._ended_at: Seconds | None = None

    @classmethod
    def warm_up_setting(cls) -> Mapping[str, Any]:
        """Give the arguments with which the solver returns soonest."""
        return {}

    @classmethod
    def reference_settings(cls, aim: float) -> list[Mapping[str, Any]]:
        """Give the arguments to try in turn, for a reference that should reach this error."""
        return [{}]

    def measure(self) -> Measurement:
        """Time the solver. Whatever it raises becomes the measurement's status."""
        try:
            return replace(self._measure(), warm_up_needed=self._warm_up_seconds)
        except PLUGIN_ERRORS as error:
            ended = ended_by(error, self._monitor)
        return replace(
            ended,
            trace=tuple(self._trace),
            ended_at=None if ended.status is Status.UNSUPPORTED else self._ended_at,
            peak_memory=self._peak_memory,
        )

    @abstractmethod
    def _measure(self) -> Measurement:
        """Run the solver as often as this strategy needs, each time through `_timed_run`."""

    def _warm_up(self, launcher: Launcher) -> None:
        self._warm_up_seconds = max(self._warm_up_seconds, self._ensure_warm(launcher))

    @contextmanager
    def _timed_run(
        self, launcher: Launcher, setting: Mapping[str, Any], seconds: float
    ) -> Iterator[Run]:
        """Prepare a run with this time limit, and measure its peak memory."""
        self._monitor.begin(Phase.SETUP)
        with launcher.run(seconds, setting) as run:
            self._monitor.begin(Phase.SOLVE)
            baseline = memory.restart_peak(run.pid)
            try:
                yield run
            finally:
                self._peak_memory = memory.peak_since(baseline, run.pid)

    def _new_scoring(self) -> Scoring:
        protocol, built = self._trial.protocol, self._launcher.built
        keeps_answers = self._trial.calls.keeps_answer or built.is_point
        target = Target(protocol.tol, protocol.gap, keeps_answers)
        return scoring_for(built.instance.scorer, target, self._bound)

    def _new_observer(self) -> Observer | None:
        call, launcher = self._trial.calls.observer, self._launcher
        if call is None:
            return None
        return launcher.loader.bind(call, self._trial.seed)(launcher.built.instance)

    def _record(self, checkpoint: Checkpoint) -> None:
        if self._trace and self._trace[-1].answer:
            self._trace[-1] = self._trace[-1]._replace(answer=None)
        self._trace.append(checkpoint)
        scores = checkpoint._replace(answer=None) if checkpoint.answer else checkpoint
        self._journal.keep_checkpoint(scores)

    def _forget_trace(self) -> None:
        self._trace.clear()
        self._journal.forget_kept()
