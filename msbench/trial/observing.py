"""Show a run's answers to the trial's observer, with the clock stopped."""

from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable

from msbench.model.columns import as_columns
from msbench.plugins.contract import Answer
from msbench.trial.runs import Run
from msbench.trial.scoring import Scoring


class Observer(Protocol):
    """What a class under `@observer` defines."""

    def see(self, answer: Answer) -> None: ...

    def metrics(self) -> Mapping[str, float]: ...


@runtime_checkable
class _WantsView(Protocol):
    def finish(self, view: Any) -> None: ...


def advance(
    run: Run, observer: Observer, scoring: Scoring, last_step: float, seconds: float
) -> bool:
    """Do as `Run.advance` does, but one step at a time, each of which the observer sees."""
    while True:
        before = run.count
        can_go_on = run.advance(before + 1)
        if run.count > before:
            observer.see(scoring.checked(run.answer))
        if not can_go_on or run.count >= last_step or run.clock.time >= seconds:
            return can_go_on


def conclude(observer: Observer | None, run: Run) -> Mapping[str, float]:
    """Give the observer's columns once the run is over."""
    if observer is None:
        return {}
    if isinstance(observer, _WantsView):
        observer.finish(run.view)
    return as_columns(observer.metrics())
