"""Convex optimization reduced to active learning in one dimension (Ramdas and Singh, 2013)."""

import math
from collections.abc import Iterator

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from msbench import Chosen, choice, solver
from msbench_problems.arrays import Array
from msbench_problems.oracles import GradientOracle, GradientSigns, unspent
from msbench_solvers.oracle.burnashev_zigangirov import burnashev_zigangirov


@solver
def sign_descent(
    oracle: GradientOracle,
    rng: np.random.Generator,
    learner: Chosen = choice(burnashev_zigangirov, fineness=2.0),
    rounds: PositiveInt | None = None,
    curvature: PositiveFloat = 1.0,
) -> Iterator[Array]:
    """Random coordinate descent, in which `learner` finds where a derivative's sign turns."""
    x, T = oracle.start(), oracle.budget
    rounds = min(T, rounds or max(1, int(len(x) * math.log(T) ** 2)))
    # With strong convexity the signs meet Tsybakov's condition with kappa = 2, and with this slope
    # for Gaussian noise.
    slope = 0.4 * curvature / oracle.sigma
    for _ in range(rounds):
        j = int(rng.integers(len(x)))
        labels = GradientSigns(T // rounds, unspent(), oracle, x.copy(), j)
        for answer in learner.answers(labels, rng, kappa=2.0, slope=slope):
            x[j] = min(max(np.asarray(answer.w).item(), 0.0), 1.0)
        yield x
