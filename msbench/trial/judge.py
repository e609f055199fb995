"""Score answers with the problem's own code, and decide whether they reach the target."""

import math
import sys
from dataclasses import dataclass

import numpy as np

from msbench.config.settings import Stop
from msbench.plugins.contract import Answer, ConvexScorer, Scorer
from msbench.trial.outcome import Checkpoint

_ROUNDING = 16 * sys.float_info.epsilon
_RESERVED = {*Checkpoint._fields, "problem", "data", "solver", "seed", "status", "message", "trial"}


class BadAnswer(Exception):
    """A solver's answer cannot be scored."""


@dataclass(frozen=True)
class Bound:
    """A certified lower bound, and whether it is close enough to the optimum to stand alone."""

    value: float = -math.inf
    tight: bool = False


def relative_error(objective: float, bound: float, null: float, floor: float) -> float:
    """(f - L) / scale, where scale = min(D, max(|L|, D / 1000)) and D = f(null) - L.

    Dividing by D alone would call a 1% error solved on uncentred data, and dividing by |L| alone
    fails where the optimum is zero. `floor` is the scorer's own allowance for rounding.
    """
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


class Judge:
    """Scores the answers of one run."""

    def __init__(self, scorer: Scorer, stop: Stop, bound: Bound, view: object = None) -> None:
        self._scorer, self._stop = scorer, stop
        self.meter = getattr(view, "meter", dict)
        self._tight, self._lower = bound.tight, bound.value

    def score(self, value: object, steps: int, time: float, cpu_time: float) -> Checkpoint:
        """A checkpoint. Its objective is not finite if the answer is not."""
        answer, scorer = self.checked(value), self._scorer
        objective = float(scorer.objective(answer.w)) if np.isfinite(answer.w).all() else math.nan
        if not math.isfinite(objective):
            return Checkpoint(steps, time, cpu_time, objective)
        metrics = {
            name: float(metric)
            for name, metric in (scorer.metrics(answer.w) | self.meter()).items()
        }
        if taken := metrics.keys() & _RESERVED:
            raise BadAnswer(f"the problem's metric '{min(taken)}' has the name of a fixed column")
        if not isinstance(scorer, ConvexScorer):
            error = float(scorer.error(answer.w))
            return Checkpoint(steps, time, cpu_time, objective, math.nan, error, metrics)

        first_dual = answer.dual is not None and steps == 1
        if not self._tight or self._stop.gap is not None or first_dual:
            own = float(scorer.lower_bound(answer))
            self._lower = self._lower if self._tight else max(self._lower, own)
            if self._stop.gap is not None:
                metrics["gap"] = objective - own
        if not scorer.feasible(answer.w):
            metrics.pop("gap", None)
            return Checkpoint(steps, time, cpu_time, objective, self._lower, math.inf, metrics)
        metrics |= {"excess": objective - self._lower, "null_objective": scorer.null_objective()}
        error = relative_error(objective, self._lower, scorer.null_objective(), scorer.rounding())
        return Checkpoint(steps, time, cpu_time, objective, self._lower, error, metrics)

    def reached(self, checkpoint: Checkpoint) -> bool:
        if self._stop.gap is not None:
            return checkpoint.metrics.get("gap", math.inf) <= self._stop.gap
        return checkpoint.error <= self._stop.tol

    def checked(self, value: object) -> Answer:
        """What a solver yielded, as a float64 array of the right shape."""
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
