"""What a duel's pairs of processes say about the ratio of two times, and when that is enough.

A process has a speed of its own, so the unit of the interval is the pair, and not the run.
"""

import math
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Literal, NamedTuple

import scipy

from msbench.model.duel import Aim

Verdict = Literal["slower", "faster", "unchanged", "undecided"]
_LEAST_PAIRS = 3
#: A change needs an estimate beyond the first share of the least effect, and an interval beyond the
#: second. Two builds of one program can differ by that much, however often they are run.
_ESTIMATE_SHARE, _INTERVAL_SHARE = 0.5, 0.2


class Ratio(NamedTuple):
    """The head's time over the base's."""

    value: float
    low: float
    high: float
    pairs: int
    #: The standard error of its logarithm.
    error: float

    @classmethod
    def of(cls, logs: Sequence[float], alpha: float) -> "Ratio":
        """Estimate it from its logarithm in each pair, with Student's interval."""
        count, mean = len(logs), fmean(logs)
        if count < _LEAST_PAIRS:
            return cls(math.exp(mean), 0.0, math.inf, count, math.inf)
        error = stdev(logs) / math.sqrt(count)
        half = min(100.0, error * scipy.special.stdtrit(count - 1, 1 - alpha))
        return cls(math.exp(mean), math.exp(mean - half), math.exp(mean + half), count, error)

    def verdict(self, least_effect: float) -> Verdict:
        far, clear = 1 + _ESTIMATE_SHARE * least_effect, 1 + _INTERVAL_SHARE * least_effect
        if self.value > far and self.low > clear:
            return "slower"
        if self.value < 1 / far and self.high < 1 / clear:
            return "faster"
        return "unchanged" if self.high < 1 + least_effect else "undecided"

    def settles(self, aim: Aim) -> bool:
        if aim.precision is not None:
            return self.error <= aim.precision
        return self.verdict(aim.least_effect) != "undecided"
