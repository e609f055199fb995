"""Passive learning of a threshold, and the robust binary search that is made of it (Ramdas and
Singh, 2013)."""

from collections.abc import Iterator

import numpy as np

from msbench import solver
from msbench.jit import kernel
from msbench_problems.oracles import LabelOracle
from msbench_solvers.oracle._epochs import Epochs, epoch_count


@solver
def passive(oracle: LabelOracle, rng: np.random.Generator) -> float:
    """Label a randomly offset grid, and cut it where the fewest labels disagree."""
    return _least_risk(oracle, 0.0, 1.0, oracle.budget, rng.random())


@solver
def robust_search(
    oracle: LabelOracle, rng: np.random.Generator, epochs: Epochs = "doubled"
) -> Iterator[float]:
    """Passive learning on intervals that halve round the last estimate. It needs no kappa."""
    x, number = 0.5, epoch_count(oracle.budget, epochs)
    for epoch in range(number):
        low, high = max(x - 0.5**epoch, 0.0), min(x + 0.5**epoch, 1.0)
        yield (x := _least_risk(oracle, low, high, oracle.budget // number, rng.random()))


@kernel
def _least_risk(oracle: LabelOracle, low: float, high: float, labels: int, offset: float) -> float:
    """Label a grid on [low, high], and return the cut with which the fewest labels disagree."""
    spacing = (high - low) / labels
    total, lowest, cut = 0, 0, 0
    for k in range(labels):
        total += 2 * oracle.label(low + (k + offset) * spacing) - 1
        if total < lowest:
            lowest, cut = total, k + 1
    return min(max(low + (cut + offset - 0.5) * spacing, low), high)
