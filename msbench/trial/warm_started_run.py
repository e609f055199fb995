"""One run along a path, by a solver that takes a point at a time, with no scoring on the way."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Any

import numpy as np

from msbench.trial.clock import Clock
from msbench.trial.runs import Run
from msbench.trial.scoring import checked

#: Prepares the run for the point with this index and this warm start, on the path's clock.
PointOpener = Callable[[int, np.ndarray | None], AbstractContextManager[Run]]


class WarmStartedRun(Run):
    """Calls the solver for each point, from the last one's answer. The path is its only answer."""

    def __init__(
        self, open_point: PointOpener, clock: Clock, shape: tuple[int, ...], steps: Sequence[int]
    ) -> None:
        """`steps` has the number to take at each point. A black box, which ends, has none."""
        super().__init__(clock)
        self._open_point, self._shape, self._steps = open_point, shape, steps
        self._open = ExitStack()
        self._point: Run | None = self._open.enter_context(open_point(0, None))
        self.pid = self._point.pid

    @property
    def view(self) -> Any:
        return self._point and self._point.view

    def advance(self, last_step: float = math.inf, seconds: float = math.inf) -> bool:
        if self.answer is not None:
            return False
        rows = np.zeros(self._shape)
        for index in range(len(rows)):
            rows[index] = self._solve(index, rows[index - 1].copy())
            if self.clock.time > self.clock.limit or not np.isfinite(rows[index]).all():
                break
        self.answer = rows
        return False

    def queries(self) -> Mapping[str, float]:
        return {}

    def close(self) -> None:
        self._open.close()

    def _solve(self, index: int, start: np.ndarray) -> np.ndarray:
        if index > 0:
            self._open.close()
            self._point = None  # Its copy of the data is freed before the next is made.
            self.clock.excuse_pause()  # A guest works when it is stopped, and when it is loaded.
            self._point = self._open.enter_context(self._open_point(index, start))
            self.clock.excuse_pause()
        assert self._point is not None
        self._point.advance(self._steps[index] if self._steps else math.inf)
        self.count, self.yields = self.count + self._point.count, self._point.yields
        return checked(self._point.answer, self._shape[1:]).w
