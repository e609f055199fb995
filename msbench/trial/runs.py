"""One call of a solver, which is advanced from checkpoint to checkpoint on its own clock."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping
from time import perf_counter
from typing import Any

from msbench.plugins.contract import computed, steps_of, within_budget
from msbench.trial.clock import Clock


class Run(ABC):
    """A solver does no work until its run is first advanced."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        #: How many steps it has taken, and the last one's answer. A returned answer is a step.
        self.count = 0
        self.answer: Any = None
        #: Whether the solver has turned out to yield its answers, instead of returning one.
        self.yields = False
        #: The id of the solver's process, unless that is this one.
        self.pid: int | None = None

    @property
    @abstractmethod
    def view(self) -> Any:
        """The solver's own copy of the view."""

    @abstractmethod
    def advance(self, last_step: float = math.inf, seconds: float = math.inf) -> bool:
        """Run the clock until this step, or the first that ends after this reading of the clock.

        Say whether the solver can go on. If not, it has ended, perhaps after further steps.
        """

    @abstractmethod
    def queries(self) -> Mapping[str, float]:
        """Give the counts of a metered view, which join the metrics."""

    @abstractmethod
    def close(self) -> None:
        """Let the solver clean up, off the clock."""


class LocalRun(Run):
    """A run in this process."""

    def __init__(
        self, solve: Callable[[Any], Any], view: Any, clock: Clock, is_metered: bool
    ) -> None:
        super().__init__(clock)
        self._view, self._is_metered = view, is_metered
        steps = steps_of(lambda: self._start(solve))
        self._steps = within_budget(steps) if is_metered else steps

    @property
    def view(self) -> Any:
        return self._view

    def advance(self, last_step: float = math.inf, seconds: float = math.inf) -> bool:
        clock, count, answer, can_go_on = self.clock, self.count, self.answer, False
        clock.resume()
        for answer in self._steps:  # noqa: B007
            count += 1
            if count >= last_step or perf_counter() - clock.origin >= seconds:
                can_go_on = True
                break
        answer = computed(answer)
        clock.pause()
        self.count, self.answer = count, answer
        return can_go_on

    def queries(self) -> Mapping[str, float]:
        return self._view.meter() if self._is_metered else {}

    def close(self) -> None:
        self._steps.close()

    def _start(self, solve: Callable[[Any], Any]) -> Any:
        result = solve(self._view)
        self.yields = isinstance(result, Generator)
        return result
