"""Score answers with the problem's own code, and decide whether they reach the target."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from msbench.model.columns import CONVEX_METRICS, as_columns
from msbench.model.measurement import Checkpoint, Seconds
from msbench.model.status import Status
from msbench.plugins.contract import Answer, Bracket, ConvexScorer, Scorer
from msbench.trial.error import Evidence


class BadAnswer(Exception):
    """A solver's answer cannot be scored."""


class Target(NamedTuple):
    """What makes a trial `solved`: its `error`, or instead its own gap if `gap` is given."""

    tol: float
    gap: float | None = None


@dataclass(frozen=True)
class Bound:
    """Where the optimum lies, and whether the lower end is close enough to stand alone."""

    optimum: Bracket = field(default_factory=Bracket)
    tight: bool = False
    #: How many reference solvers were tried for it.
    references_tried: int = 0


class Scoring:
    """Scores the answers of one run, by the problem's own `error`."""

    #: The names of the metrics that this class adds to the problem's.
    _added_metrics: tuple[str, ...] = ()

    def __init__(self, scorer: Scorer, target: Target) -> None:
        self._scorer, self._target = scorer, target

    def score(self, value: object, steps: int, spent: Seconds) -> Checkpoint:
        """Score what a solver yielded. The objective is not finite if the answer is not."""
        answer, scorer = self.checked(value), self._scorer
        objective = float(scorer.objective(answer.w)) if np.isfinite(answer.w).all() else math.nan
        if not math.isfinite(objective):
            return Checkpoint(steps, *spent, objective)
        metrics = as_columns(scorer.metrics(answer.w), self._added_metrics)
        return self._with_error(answer, Checkpoint(steps, *spent, objective, metrics=metrics))

    def _with_error(self, answer: Answer, point: Checkpoint) -> Checkpoint:
        return point._replace(error=float(self._scorer.error(answer.w)))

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
            is_array = isinstance(answer.w, np.ndarray)
            found = f"an array of {answer.w.dtype}" if is_array else type(answer.w).__name__
            raise BadAnswer(
                f"the answer should be an array of real numbers, or msbench.Answer(w, dual=...), "
                f"not {found}"
            )
        if w.squeeze().shape != tuple(size for size in shape if size != 1):
            raise BadAnswer(f"the answer has shape {w.shape}, but the problem's is {shape}")
        return Answer(w.astype(np.float64, copy=False).reshape(shape), answer.dual)


class ConvexScoring(Scoring):
    """Scores the answers of one run against a certified bound, which they may improve."""

    _scorer: ConvexScorer
    _added_metrics = CONVEX_METRICS

    def __init__(self, scorer: ConvexScorer, target: Target, bound: Bound, refines: bool) -> None:
        """With `refines`, a bound that is not tight gets the scorer's costly search if in doubt."""
        super().__init__(scorer, target)
        self._is_tight, self._refines = bound.tight, refines and not bound.tight
        self.evidence = Evidence(scorer, target.tol, bound.optimum)
        #: The last answer that had a finite objective.
        self.latest: Answer | None = None

    def _with_error(self, answer: Answer, point: Checkpoint) -> Checkpoint:
        evidence, objective, metrics = self.evidence, point.objective, dict(point.metrics)
        self.latest, wants_gap = answer, self._target.gap is not None
        # The first dual point is always checked, so that a malformed one is reported.
        is_first_dual = answer.dual is not None and point.steps == 1
        own_bound = math.nan
        if not self._is_tight or wants_gap or is_first_dual:
            own_bound = float(self._scorer.lower_bound(answer))
        if not self._is_tight:
            evidence.add(Bracket(lower=own_bound))
        if not self._scorer.feasible(answer.w):
            return point._replace(lower_bound=evidence.optimum.lower, error=math.inf)

        evidence.add(Bracket(upper=objective))
        if self._refines:
            evidence.refine_if_in_doubt(answer, objective)
        lower = evidence.optimum.lower
        if wants_gap:
            metrics["gap"] = objective - own_bound
        metrics["excess"] = objective - lower
        metrics["null_objective"] = evidence.rule.null_objective
        metrics["upper_bound"] = evidence.optimum.upper
        return point._replace(lower_bound=lower, error=evidence.error(objective), metrics=metrics)


def scoring_for(scorer: Scorer, target: Target, bound: Bound, refines: bool = True) -> Scoring:
    """Choose the scoring that suits a problem's scorer."""
    if isinstance(scorer, ConvexScorer):
        return ConvexScoring(scorer, target, bound, refines)
    return Scoring(scorer, target)
