"""Run a method until its duality gap is small, or until it is not worth going on with."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from msbench import Answer
from msbench_problems import Composite
from msbench_problems.arrays import EPSILON
from msbench_problems.certificate import Certificate, certificate_of
from msbench_solvers.kernels.gauging import Gauged, allowed_gap

#: A method has stalled when it has taken this many steps more, and as many again as before, since
#: it last narrowed the gap by this fraction.
_PATIENCE, _PROGRESS = 40, 0.01
#: A method's rate is not judged before this many steps, and this share of those that it may take.
_TRIAL_STEPS, _TRIAL_SHARE = 40, 0.1
#: An answer is passed on from this step, so that a run that is cut short has one.
_FIRST_REPORT = 64


class Gap:
    """The best point that any method has found for a problem, and its duality gap."""

    def __init__(self, problem: Composite, null_objective: float, tol: float) -> None:
        self._problem, self._null, self._tol = problem, null_objective, tol
        self._lower, self._upper = -math.inf, math.inf
        self.best = Answer(problem.start())
        #: The gap at the last step that was seen, and that at which the error is `tol`.
        self.size, self.target = math.inf, 0.0

    @property
    def is_closed(self) -> bool:
        return self.size <= self.target

    def see(self, answer: Answer) -> None:
        if isinstance(answer, Gauged):
            objective, self.size = answer.gauge()
            if self.size <= allowed_gap(objective, self._null, self._tol):
                self._upper = math.inf  # This is the point that has the small gap.
            if self._is_best(objective):
                self._upper, self.best = objective, Answer(np.array(answer.w), answer.dual)
        else:
            self._certify(answer)
        is_known = math.isfinite(self._upper)
        self.target = allowed_gap(self._upper, self._null, self._tol) if is_known else 0.0

    def _certify(self, answer: Answer) -> None:
        problem, (w, dual) = self._problem, (self.best.w, self.best.dual)
        z, signs = problem.predict(answer.w), problem.loss.dual_signs(problem.y)
        u = problem.loss.derivative(z, problem.y) if answer.dual is None else answer.dual * signs
        if (bound := self._certificate.bound(u)) > self._lower:
            self._lower, dual = bound, u * signs
        if self._is_best(objective := problem.value(answer.w, z)):
            self._upper, w = objective, np.array(answer.w)
        self.best, self.size = Answer(w, dual), self._upper - self._lower

    def _is_best(self, objective: float) -> bool:
        """Near the optimum objectives differ only by rounding, and the later point is better."""
        return objective <= self._upper + 4 * EPSILON * abs(self._upper)

    @cached_property
    def _certificate(self) -> Certificate:
        return certificate_of(self._problem)


def until_closed(steps: Iterable[Any], gap: Gap, first: int, most: float) -> Iterator[Answer]:
    """Take a method's steps, and yield the best answer now and then, and at the end.

    The gap is looked at after the step `first`, and then when the rate so far says that it may have
    closed. The method is given up if it stalls, or if that rate says that it needs more than
    `most` steps.
    """
    sizes = {0: math.inf}
    count = progressed_at = 0
    due, size_at_progress = first, math.inf
    for count, step in enumerate(steps, 1):
        if count < due:
            continue
        gap.see(Answer.of(step))
        sizes[count] = gap.size
        if gap.size < (1 - _PROGRESS) * size_at_progress:
            progressed_at, size_at_progress = count, gap.size
        if gap.is_closed or count > 2 * progressed_at + _PATIENCE:
            break
        earlier = max(number for number in sizes if 2 * number <= count)
        left = _steps_left(sizes[earlier], gap, count - earlier)
        if count + left > most and count >= max(_TRIAL_STEPS, _TRIAL_SHARE * most):
            break
        due = count + max(1, int(min(0.9 * left, count)))
        if count >= _FIRST_REPORT:
            yield gap.best
    if count not in sizes:
        gap.see(Answer.of(step))
    yield gap.best


def _steps_left(before: float, gap: Gap, steps: int) -> float:
    """Extrapolate the rate at which the gap has fallen from `before` in these steps."""
    if not (math.inf > before > gap.size > 0 and gap.target > 0):
        return math.inf
    return steps * math.log(gap.size / gap.target) / math.log(before / gap.size)
