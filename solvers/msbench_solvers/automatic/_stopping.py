"""Run a method until its duality gap is small, or until it is not worth going on with."""

import math
from collections.abc import Generator, Iterable
from typing import Any

import numpy as np

from msbench import Answer
from msbench_problems import Composite
from msbench_problems.arrays import EPSILON
from msbench_problems.certificate import certificate_of

#: A method has stalled when it has taken this many steps more, and as many again as before, since
#: it last narrowed the gap by this fraction.
_PATIENCE, _PROGRESS = 40, 0.01
#: A method's rate is not judged before this share of its steps.
_TRIAL_SHARE = 0.1


class Gap:
    """The best point and the best lower bound that any method has found for a problem."""

    def __init__(self, problem: Composite, null_objective: float, tol: float) -> None:
        self._problem, self._null, self._tol = problem, null_objective, tol
        self._certificate = certificate_of(problem)
        self._lower, self._upper = -math.inf, math.inf
        self.best = Answer(problem.start())

    @property
    def size(self) -> float:
        return self._upper - self._lower

    @property
    def target(self) -> float:
        """The gap at which the error is `tol`, or which rounding hides."""
        scale = min(abs(self._upper), self._null - self._upper)
        return self._tol * max(scale, 0.0) + 64 * EPSILON * abs(self._upper)

    @property
    def is_closed(self) -> bool:
        return self.size <= self.target < math.inf

    def see(self, answer: Answer) -> None:
        problem, (w, dual) = self._problem, (self.best.w, self.best.dual)
        z, signs = problem.predict(answer.w), problem.loss.dual_signs(problem.y)
        u = problem.loss.derivative(z, problem.y) if answer.dual is None else answer.dual * signs
        if (bound := self._certificate.bound(u)) > self._lower:
            self._lower, dual = bound, u * signs
        # Near the optimum objectives differ only by rounding, and the later point is the better.
        objective = problem.value(answer.w, z)
        if objective <= self._upper + 4 * EPSILON * abs(self._upper):
            self._upper, w = objective, np.array(answer.w)
        self.best = Answer(w, dual)


def until_closed(steps: Iterable[Any], gap: Gap, most: float) -> Generator[Answer, None, None]:
    """Take a method's steps, and yield the best answer whenever the gap is looked at.

    It is looked at when the rate so far says that it may have closed. The method is given up if it
    stalls, or if that rate says that it needs more than `most` steps.
    """
    sizes = {0: math.inf}
    count = progressed_at = 0
    due, size_at_progress = 1, math.inf
    for count, step in enumerate(steps, 1):
        if count < due:
            continue
        gap.see(Answer.of(step))
        yield gap.best
        if gap.size < (1 - _PROGRESS) * size_at_progress:
            progressed_at, size_at_progress = count, gap.size
        if gap.is_closed or count > 2 * progressed_at + _PATIENCE:
            return
        sizes[count] = gap.size
        earlier = max(number for number in sizes if 2 * number <= count)
        left = _steps_left(sizes[earlier], gap, count - earlier)
        if count + left > most and count >= _TRIAL_SHARE * most:
            return
        due = count + max(1, int(min(0.7 * left, count)))
    if count not in sizes:
        gap.see(Answer.of(step))
        yield gap.best


def _steps_left(before: float, gap: Gap, steps: int) -> float:
    """Extrapolate the rate at which the gap has fallen from `before` in these steps."""
    if not (math.inf > before > gap.size > 0 and gap.target > 0):
        return math.inf
    return steps * math.log(gap.size / gap.target) / math.log(before / gap.size)
