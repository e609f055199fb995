"""Show a run's answers to the trial's observer, with the clock stopped."""

from collections.abc import Iterator, Mapping
from typing import Any, Protocol, runtime_checkable

from msbench.model.columns import as_columns
from msbench.plugins.contract import Answer
from msbench.trial.launcher import Run
from msbench.trial.scoring import Scoring


class Observer(Protocol):
    """What a class under `@observer` defines."""

    def see(self, answer: Answer) -> None: ...

    def metrics(self) -> Mapping[str, float]: ...


@runtime_checkable
class _WantsView(Protocol):
    def finish(self, view: Any) -> None: ...


def observed_steps(run: Run, observer: Observer, scoring: Scoring) -> Iterator[Any]:
    """Yield the run's steps, each after the observer has seen it."""
    for yielded in run.steps:
        answer = run.clock.pause(yielded)
        observer.see(scoring.checked(answer))
        run.clock.resume()
        yield answer


def conclude(observer: Observer | None, run: Run) -> Mapping[str, float]:
    """Give the observer's columns once the run is over."""
    if observer is None:
        return {}
    if isinstance(observer, _WantsView):
        observer.finish(run.view)
    return as_columns(observer.metrics())
