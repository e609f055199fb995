"""Claims that a measurement agrees with the figure of an independent implementation."""

import numpy as np
import scipy

from msbench import Claim, Estimate
from msbench_problems.arrays import Array

#: The share by which a count or an error may differ from the independent one.
TOLERANCE = 0.25
#: The most by which a rate may differ from the independent one.
RATE_TOLERANCE = 0.15


def median_claim(
    text: str, samples: Array, expected: float | tuple[float, float], published: str = ""
) -> Claim:
    """Claim that the median is within the tolerance of a figure, or of a range of figures."""
    least, most = expected if isinstance(expected, tuple) else (expected, expected)
    low, high = (1 - TOLERANCE) * least, (1 + TOLERANCE) * most
    return Claim(text, Estimate.of(samples, np.median), low, high, published)


def rate_claim(
    text: str, successes: Array, expected: float, instances: int, published: str = ""
) -> Claim:
    """Claim that a rate agrees with one that was measured on a number of instances.

    The accepted range is that figure's own 99.7% interval, cut to the tolerance. It is narrow near
    0 and 1, where the tolerance alone would accept "never" for "seldom".
    """
    test = scipy.stats.binomtest(round(expected * instances), instances)
    interval = test.proportion_ci(0.997, method="wilson")
    low = max(interval.low, expected - RATE_TOLERANCE)
    high = min(interval.high, expected + RATE_TOLERANCE)
    return Claim(text, Estimate.rate(successes), low, high, published)
