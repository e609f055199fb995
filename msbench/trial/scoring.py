"""Score answers with the problem's own code, and decide whether they reach the target."""

import math
import sys
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from msbench.model.columns import as_columns
from msbench.model.measurement import Checkpoint, Seconds
from msbench.model.status import Status
from msbench.plugins.contract import Answer, ConvexScorer, Scorer

_ROUNDING = 16 * sys.float_info.epsilon
#: The metrics that the harness adds to those of a convex problem.
_CONVEX_METRICS = ("excess", "gap", "null_objective", "upper_bound")


class BadAnswer(Exception):
    """A solver's answer cannot be scored."""


class Target(NamedTuple):
    """What makes a trial `solved`: its `error`, or instead its own gap if `gap` is given."""

    tol: float
    gap: float | None = None


@dataclass(frozen=True)
class Bound:
    """A certified lower bound, and whether it is close enough to the optimum to stand alone."""

    value: float = -math.inf
    tight: bool = False
    #: How many reference solvers were tried for it.
    references_tried: int = 0


def relative_error(objective: float, bound: float, null: float, floor: float) -> float:
    """(f - L) / scale, where scale = min(D, max(|L|, D / 1000)) and D = f(null) - L."""
    if bound == -math.inf:
        return math.inf
    gap, span = objective - bound, null - bound
    rounding = _ROUNDING * max(abs(objective), abs(bound)) + floor
    scale = max(min(span, max(abs(bound), span / 1000)), rounding)
    if gap < -(1000 * rounding + 1e-7 * scale):
        raise BadAnswer(
            f"the objective {objective!r} is below the lower bound {bound!r}, "
            "so the problem's objective or its certificate is wrong"
        )
    return 0.0 if gap <= rounding else gap / scale


class Scoring:
    """Scores the answers of one run."""

    def __init__(self, scorer: Scorer, target: Target, bound: Bound) -> None:
        self._scorer, self._target = scorer, target
        self._added = _CONVEX_METRICS if isinstance(scorer, ConvexScorer) else ()
        self._tight, self._lower = bound.tight, bound.value

    def score(self, value: object, steps: int, spent: Seconds) -> Checkpoint:
        """Score what a solver yielded. The objective is not finite if the answer is not."""
        answer, scorer = self.checked(value), self._scorer
        objective = float(scorer.objective(answer.w)) if np.isfinite(answer.w).all() else math.nan
        if not math.isfinite(objective):
            return Checkpoint(steps, *spent, objective)
        metrics = as_columns(scorer.metrics(answer.w), self._added)
        if not isinstance(scorer, ConvexScorer):
            error = float(scorer.error(answer.w))
            return Checkpoint(steps, *spent, objective, math.nan, error, metrics)

        first_dual = answer.dual is not None and steps == 1
        if not self._tight or self._target.gap is not None or first_dual:
            own = float(scorer.lower_bound(answer))
            self._lower = self._lower if self._tight else max(self._lower, own)
            if self._target.gap is not None:
                metrics["gap"] = objective - own
        if not scorer.feasible(answer.w):
            metrics.pop("gap", None)
            return Checkpoint(steps, *spent, objective, self._lower, math.inf, metrics)
        metrics |= {"excess": objective - self._lower, "null_objective": scorer.null_objective()}
        error = relative_error(objective, self._lower, scorer.null_objective(), scorer.rounding())
        return Checkpoint(steps, *spent, objective, self._lower, error, metrics)

    def ending(self, checkpoint: Checkpoint, time_limit: float) -> Status | None:
        """Say how a run ends at this checkpoint, or None if it goes on."""
        if not math.isfinite(checkpoint.objective):
            return Status.DIVERGED
        if checkpoint.time > time_limit:
            return Status.TIMEOUT
        if self._target.gap is None:
            is_reached = checkpoint.error <= self._target.tol
        else:
            is_reached = checkpoint.value("gap") <= self._target.gap
        return Status.SOLVED if is_reached else None

    def checked(self, value: object) -> Answer:
        """Turn what a solver yielded into a float64 array of the right shape, or refuse it."""
        answer, shape = Answer.of(value), self._scorer.shape
        w = np.asarray(answer.w) if not isinstance(answer.w, tuple) else None
        if w is None or w.dtype.kind not in "fiub":
            raise BadAnswer(
                f"the answer should be an array of real numbers, or msbench.Answer(w, dual=...), "
                f"not {type(answer.w).__name__}"
            )
        if w.squeeze().shape != tuple(size for size in shape if size != 1):
            raise BadAnswer(f"the answer has shape {w.shape}, but the problem's is {shape}")
        return Answer(w.astype(np.float64, copy=False).reshape(shape), answer.dual)
