"""Stochastic approximation from values alone (Kiefer and Wolfowitz, 1952)."""

from collections.abc import Iterator

import numpy as np
from pydantic import PositiveFloat

from msbench import solver
from msbench.jit import kernel
from msbench_problems.arrays import Array
from msbench_problems.oracles import GradientOracle
from msbench_solvers.oracle._epochs import chunks


@solver
def finite_differences(
    oracle: GradientOracle, step_size: PositiveFloat = 1.0, width: PositiveFloat = 0.5
) -> Iterator[Array]:
    """Steps of step_size / t along central differences of half-width `width` / t^¼."""
    x = oracle.start()
    yield x
    for first, last in chunks(oracle.budget // (2 * len(x))):
        _steps(oracle, x, first, last, float(step_size), float(width))
        yield x


@kernel
def _steps(
    oracle: GradientOracle, x: Array, first: int, last: int, size: float, width: float
) -> None:
    slopes = np.empty(len(x))
    for t in range(first + 1, last + 1):
        reach = width / t**0.25
        for j in range(len(x)):
            middle, low, high = x[j], max(x[j] - reach, 0.0), min(x[j] + reach, 1.0)
            x[j] = high
            above = oracle.value(x)
            x[j] = low
            slopes[j], x[j] = (above - oracle.value(x)) / (high - low), middle
        for j in range(len(x)):
            x[j] = min(max(x[j] - size / t * slopes[j], 0.0), 1.0)
