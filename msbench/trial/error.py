"""The error of an answer to a convex problem: how far it is from the optimum, relative to it.

With f the answer's objective, L the certified lower bound and D = f(null) − L, the error is
(f − L) / min(D, |L|). Dividing by D alone would accept a poor answer wherever the optimum is far
below the start. Dividing by |L| alone would accept the null model wherever it is close above.
"""

import math
import sys
from dataclasses import dataclass
from typing import Self

from msbench.plugins.contract import Answer, Bracket, ConvexScorer

#: The relative rounding error of an objective that was computed without cancellation.
_ROUNDING = 16 * sys.float_info.epsilon
#: A run's first few answers are refined at once, and later ones only when the run has settled.
_EAGER_REFINEMENTS = 4

RELATIVE_TO_START = "the optimum cannot be told from zero, so `error` is relative to the start"
UNPROVEN_MISS = (
    "no known point is better than this answer by `stop.tol`, but the lower bound is too weak to "
    "certify it, so this miss may be the bound's fault and not the solver's"
)
LOOSE_BOUND = (
    "no reference solver reached the optimum, so the lower bound comes from the answers' own "
    "dual points, and `error` may be overstated"
)


class WrongCertificate(Exception):
    """An objective lies further below the lower bound than rounding can explain."""


@dataclass(frozen=True)
class ErrorRule:
    """Turns an objective into an error, for one instance and one target."""

    tol: float
    #: These three are what the scorer's methods of the same names return.
    null_objective: float
    rounding: float = 0.0
    negligible: float = 0.0

    @classmethod
    def of(cls, scorer: ConvexScorer, tol: float) -> Self:
        return cls(tol, scorer.null_objective(), scorer.rounding(), scorer.negligible())

    def optimum_is_zero(self, optimum: Bracket) -> bool:
        """Whether the optimum cannot be told from zero.

        A lower bound of zero may just be weak, so an objective near zero must have been reached.
        """
        return max(abs(optimum.lower), abs(optimum.upper)) <= self.negligible

    def error(self, objective: float, optimum: Bracket) -> float:
        """The error of a feasible answer. It is infinite while the bracket gives no scale."""
        if optimum.lower == -math.inf:
            return math.inf
        gap, size = objective - optimum.lower, abs(optimum.lower)
        span = self.null_objective - optimum.lower
        rounding = _ROUNDING * size + self.rounding
        if -gap > 1000 * (rounding + self.negligible) + 1e-7 * size + 1e-10 * abs(span):
            raise WrongCertificate(
                f"the objective {objective!r} is below the lower bound {optimum.lower!r}, "
                "so the problem's objective or its certificate is wrong"
            )
        if not self.optimum_is_zero(optimum):
            scale = min(span, size) if span > rounding else size
            allowance = min(rounding, self.tol * size)
        elif span > self.negligible:
            scale, allowance = span, rounding
        else:  # The null model leaves nothing to fit, and an answer must do as well.
            scale = allowance = rounding + self.negligible
        if abs(gap) <= allowance:
            return 0.0
        # An objective below the bound shows how inexact the two are, so it counts as a gap too.
        # It is measured against |L|, since it says nothing of how much of D is left.
        scale = max(scale, size) if gap < 0 else scale
        return abs(gap) / scale if scale > 0 else math.inf

    def is_unproven_miss(self, objective: float, optimum: Bracket) -> bool:
        """Whether the answer misses the target, but would not if the upper end were the optimum."""
        if self.error(objective, optimum) <= self.tol:
            return False
        best = min(optimum.upper, objective)
        return self.error(objective, Bracket(best, best)) <= self.tol

    def remark(self, objective: float, optimum: Bracket, tight: bool, missed: bool) -> str:
        """What a row that ends with this objective must say about its error, if anything.

        `missed` is whether its target was `tol`, and its error is above that. The bracket of an
        infeasible answer has no upper end.
        """
        if self.optimum_is_zero(optimum):
            return RELATIVE_TO_START
        if missed and optimum.upper < math.inf and self.is_unproven_miss(objective, optimum):
            return UNPROVEN_MISS
        return "" if tight else LOOSE_BOUND


class Evidence:
    """What is known of the optimum, which the answers of one run add to."""

    def __init__(self, scorer: ConvexScorer, tol: float, known: Bracket) -> None:
        self.rule = ErrorRule.of(scorer, tol)
        self.optimum = known.narrowed(Bracket(upper=self.rule.null_objective))
        self._scorer = scorer
        self._refinements = 0
        #: The objectives at the last call of `refine_if_in_doubt`, and at the last refinement.
        self._previous = self._last_refined = math.inf

    def add(self, found: Bracket) -> None:
        self.optimum = self.optimum.narrowed(found)

    def error(self, objective: float) -> float:
        return self.rule.error(objective, self.optimum)

    def refine(self, answer: Answer) -> None:
        """Add what the scorer's costly search finds near this answer."""
        self.add(self._scorer.refine(answer))

    def refine_if_in_doubt(self, answer: Answer, objective: float) -> None:
        """Refine near an answer that may be optimal, though the bound does not show it."""
        small_change = self.rule.tol * abs(objective)
        settled = abs(self._previous - objective) <= small_change
        self._previous = objective
        is_new = objective < self._last_refined - small_change / 10
        is_due = settled or self._refinements < _EAGER_REFINEMENTS
        if is_new and is_due and self.rule.is_unproven_miss(objective, self.optimum):
            self._refinements, self._last_refined = self._refinements + 1, objective
            self.refine(answer)
