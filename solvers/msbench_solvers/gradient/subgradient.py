"""The subgradient method (Shor, 1985), with the default steps of Ivgi, Hinder and Carmon (2023)."""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np
from pydantic import PositiveFloat

from msbench import solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_solvers.kernels.centring import centred


@solver
def subgradient(problem: Composite, step_size: PositiveFloat | None = None) -> Iterator[Array]:
    """Steps of `step_size`/√k, or of distance over gradients. Yields the best point or mean."""
    problem.require_convexity()
    problem, restore = centred(problem)
    X, y, loss = problem.X, problem.y, problem.loss
    w = best = mean = start = problem.start()
    mean_z = np.zeros(y.shape)
    lowest, distance, squares = math.inf, 0.0, 0.0
    for k in count(1):
        z = problem.predict(w)
        share, value = 4 / (k + 3), problem.value(w, z)  # An average that favours late points.
        mean, mean_z = mean + share * (w - mean), mean_z + share * (z - mean_z)
        for point, score in ((mean, problem.value(mean, mean_z)), (w, value)):
            if score < lowest or not math.isfinite(score):
                best, lowest = point, score
        g = X.T @ loss.derivative(z, y) + problem.lam * problem.penalty.subgradient(w)
        yield restore(best)
        if not (size := np.linalg.norm(g)):
            return
        if step_size:
            w = w - step_size / math.sqrt(k) * g / size
            continue
        # The first distance is 1% of Polyak's step towards the loss's least possible value.
        distance = distance or 0.01 * (value + np.sum(loss.conjugate(0 * y, y))) / size
        distance = max(distance, float(np.linalg.norm(w - start)))
        squares += float(size) ** 2
        w = w - distance / math.sqrt(squares) * g
