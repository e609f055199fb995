"""Score answers with the problem's own code, and decide whether they reach the target."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from msbench.model.answers import packed
from msbench.model.columns import CONVEX_METRICS, as_columns
from msbench.model.measurement import Checkpoint, Seconds
from msbench.model.status import Status
from msbench.plugins.contract import Answer, Bracket, ConvexScorer, PathScorer, Scorer
from msbench.trial.error import Evidence


class BadAnswer(Exception):
    """A solver's answer cannot be scored."""


def checked(value: object, shape: tuple[int, ...]) -> Answer:
    """Turn what a solver yielded into a float64 array of the right shape, or refuse it."""
    answer = Answer.of(value)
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


class Target(NamedTuple):
    """What makes a trial `solved`: its `error`, or instead its own gap if `gap` is given."""

    tol: float
    gap: float | None = None
    #: Whether each checkpoint gets the answer that it is the score of.
    keeps_answers: bool = False


@dataclass(frozen=True)
class Bound:
    """Where the optimum lies, and whether the lower end is close enough to stand alone."""

    optimum: Bracket = field(default_factory=Bracket)
    tight: bool = False
    #: How many reference solvers were tried for it.
    references_tried: int = 0
    #: For a path, those of its points. It is tight if they all are.
    points: tuple["Bound", ...] = ()

    def at(self, index: int) -> "Bound":
        """Give the bound of one point of a path."""
        return self.points[index] if self.points else Bound()


class Scoring:
    """Scores the answers of one run, by the problem's own `error`."""

    #: The names of the metrics that this class adds to the problem's.
    _added_metrics: tuple[str, ...] = ()

    def __init__(self, scorer: Scorer, target: Target) -> None:
        self._scorer, self._target = scorer, target

    def score(self, value: object, steps: int, spent: Seconds) -> Checkpoint:
        """Score what a solver yielded. The objective is not finite if the answer is not."""
        answer = self.checked(value)
        point = self._scored(answer, steps, spent)
        return point._replace(answer=packed(answer.w)) if self._target.keeps_answers else point

    def _scored(self, answer: Answer, steps: int, spent: Seconds) -> Checkpoint:
        scorer = self._scorer
        objective = float(scorer.objective(answer.w)) if np.isfinite(answer.w).all() else math.nan
        if not math.isfinite(objective):
            return Checkpoint(steps, *spent, objective)
        point = Checkpoint(steps, *spent, objective, metrics=self.metrics(answer))
        return self.with_error(answer, point)

    def metrics(self, answer: Answer) -> dict[str, float]:
        return as_columns(self._scorer.metrics(answer.w), self._added_metrics)

    def needs_own_bound(self, answer: Answer, steps: int) -> bool:
        """Whether scoring this answer takes the lower bound that it gives."""
        return False

    def with_error(
        self, answer: Answer, point: Checkpoint, own_bound: float | None = None
    ) -> Checkpoint:
        """Complete a checkpoint with a finite objective. The answer's own bound may be known."""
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
        return checked(value, self._scorer.shape)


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

    def needs_own_bound(self, answer: Answer, steps: int) -> bool:
        # The first dual point is always checked, so that a malformed one is reported.
        is_first_dual = answer.dual is not None and steps == 1
        return not self._is_tight or self._target.gap is not None or is_first_dual

    def with_error(
        self, answer: Answer, point: Checkpoint, own_bound: float | None = None
    ) -> Checkpoint:
        evidence, objective, metrics = self.evidence, point.objective, dict(point.metrics)
        self.latest, wants_gap = answer, self._target.gap is not None
        if own_bound is None:
            is_needed = self.needs_own_bound(answer, point.steps)
            own_bound = float(self._scorer.lower_bound(answer)) if is_needed else math.nan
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


class PathScoring(Scoring):
    """Scores answers that have a row for each point of a path."""

    _scorer: PathScorer

    def __init__(self, scorer: PathScorer, target: Target, bound: Bound, refines: bool) -> None:
        super().__init__(scorer, target)
        of_point = target._replace(keeps_answers=False)
        self._points = [
            scoring_for(point, of_point, bound.at(index), refines)
            for index, point in enumerate(scorer.points)
        ]

    def _scored(self, answer: Answer, steps: int, spent: Seconds) -> Checkpoint:
        if not np.isfinite(answer.w).all():
            return Checkpoint(steps, *spent, math.nan)
        rows = rows_of(answer)
        with_bounds = any(point.needs_own_bound(rows[0], steps) for point in self._points)
        brackets, points = self._scorer.brackets(rows, with_bounds), []
        if not math.isfinite(objective := sum(bracket.upper for bracket in brackets)):
            return Checkpoint(steps, *spent, objective)
        for scoring, row, bracket in zip(self._points, rows, brackets, strict=True):
            metrics = scoring.metrics(row) if row is rows[-1] else {}
            point = Checkpoint(steps, *spent, bracket.upper, metrics=metrics)
            points.append(scoring.with_error(row, point, bracket.lower))
        return joined(points, steps, spent)


def rows_of(answer: Answer) -> list[Answer]:
    """Split the answer to a path into those of its points."""
    duals = [None] * len(answer.w) if answer.dual is None else answer.dual
    if len(duals) != len(answer.w):
        raise BadAnswer(f"the path has {len(answer.w)} points, but {len(duals)} dual points")
    return [Answer(w, dual) for w, dual in zip(answer.w, duals, strict=True)]


def joined(points: list[Checkpoint], steps: int, spent: Seconds) -> Checkpoint:
    """Make the score of a path from those of its points.

    Objectives and their bounds add up, the worst error and gap count, and any other metric is that
    of the last point.
    """

    def column(name: str) -> list[float]:
        return [point.value(name) for point in points]

    metrics = dict(points[-1].metrics)
    for name in metrics.keys() & set(CONVEX_METRICS):
        metrics[name] = float(np.max(column(name))) if name == "gap" else sum(column(name))
    objective, lower_bound = sum(column("objective")), sum(column("lower_bound"))
    return Checkpoint(
        steps, *spent, objective, lower_bound, float(np.max(column("error"))), metrics
    )


def scoring_for(scorer: Scorer, target: Target, bound: Bound, refines: bool = True) -> Scoring:
    """Choose the scoring that suits a problem's scorer."""
    if isinstance(scorer, PathScorer):
        return PathScoring(scorer, target, bound, refines)
    if isinstance(scorer, ConvexScorer):
        return ConvexScoring(scorer, target, bound, refines)
    return Scoring(scorer, target)
