"""Projected stochastic gradient, plain and in epochs (Ramdas and Singh, 2013)."""

import math
from collections.abc import Iterator
from itertools import count
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from msbench import solver
from msbench.jit import kernel
from msbench_problems.arrays import Array
from msbench_problems.oracles import GradientOracle
from msbench_solvers.oracle._epochs import Epochs, chunks, epoch_count


@solver(knows=["kappa"])
def epoch_gd(
    oracle: GradientOracle, kappa: float, assumed: Annotated[float, Field(gt=1)] | None = None
) -> Iterator[Array]:
    """Epochs that double in length, in shrinking balls. `assumed` puts another value for kappa."""
    kappa, x = assumed or kappa, oracle.start()
    for epoch in count(1):
        yield x
        if (steps := 2**epoch) > oracle.remaining():
            return
        accuracy = (oracle.sigma / (kappa * math.sqrt(steps))) ** (1 / (kappa - 1))
        size = 8 * accuracy / (oracle.sigma * math.sqrt(steps))
        x = _epoch(oracle, x, steps, size, 16 * math.sqrt(len(x)) * accuracy)


@solver
def adaptive_gd(oracle: GradientOracle, epochs: Epochs = "doubled") -> Iterator[Array]:
    """Equal epochs in balls that halve, which needs no kappa (after Juditsky and Nesterov)."""
    x, radius = oracle.start(), math.sqrt(oracle.dimension)
    number = epoch_count(oracle.budget, epochs)
    steps = oracle.budget // number
    for _ in range(number):
        x = _epoch(oracle, x, steps, radius / (oracle.sigma * math.sqrt(len(x) * steps)), radius)
        radius /= 2
        yield x


@solver
def projected_sgd(
    oracle: GradientOracle,
    step_size: PositiveFloat = 1.0,
    power: NonNegativeFloat = 1.0,
    average: bool = False,
) -> Iterator[Array]:
    """Steps of step_size / t^power, projected on the box; the last point, or the mean of all."""
    x, total = oracle.start(), np.zeros(oracle.dimension)
    for first, last in chunks(oracle.budget):
        _steps(oracle, x, total, (first, last), float(step_size), float(power), x.copy(), math.inf)
        yield total / last if average else x


def _epoch(oracle: GradientOracle, centre: Array, steps: int, size: float, radius: float) -> Array:
    total = np.zeros(len(centre))
    _steps(oracle, centre.copy(), total, (0, steps), size, 0.0, centre, radius)
    return total / steps


@kernel
def _steps(
    oracle: GradientOracle,
    x: Array,
    total: Array,
    times: tuple[int, int],
    size: float,
    power: float,
    centre: Array,
    radius: float,
) -> None:
    y = np.empty(len(x))
    for t in range(times[0] + 1, times[1] + 1):
        oracle.gradient_into(x, y)
        step = size if power == 0 else size / t if power == 1 else size / t**power
        square = 0.0
        for j in range(len(x)):
            y[j] = x[j] - step * y[j]
            x[j] = min(max(y[j], 0.0), 1.0)
            square += (x[j] - centre[j]) ** 2
        if square > radius * radius:
            project(y, centre, radius, x)
        for j in range(len(x)):
            total[j] += x[j]


@kernel
def project(y: Array, centre: Array, radius: float, out: Array) -> None:
    """Write to `out` the projection of y on the intersection of [0, 1]^d and a ball.

    It is clip(centre + t (y − centre)), for the largest t ≤ 1 that stays in the ball. Each round
    holds the clipped coordinates fixed, and solves for t.
    """
    t = 0.0
    for _ in range(len(y) + 1):
        held, moving = 0.0, 0.0
        for j in range(len(y)):
            point = centre[j] + t * (y[j] - centre[j])
            out[j] = min(max(point, 0.0), 1.0)
            if out[j] == point:
                moving += (y[j] - centre[j]) ** 2
            else:
                held += (out[j] - centre[j]) ** 2
        further = min(math.sqrt(max(radius * radius - held, 0.0) / moving), 1.0) if moving else 1.0
        if not further > t:
            break
        t = further
    for j in range(len(y)):
        out[j] = min(max(centre[j] + t * (y[j] - centre[j]), 0.0), 1.0)
