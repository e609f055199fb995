"""The subgradient method (Shor, 1985)."""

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
    """Steps of length `step_size`/√k. It is no descent method, so it yields its best point."""
    problem.require_convexity()
    problem, restore = centred(problem)
    X, y, loss = problem.X, problem.y, problem.loss
    w = best = problem.start()
    lowest = math.inf
    for k in count(1):
        z = problem.predict(w)
        if (value := problem.value(w, z)) < lowest or not math.isfinite(value):
            best, lowest = w, value
        g = X.T @ loss.derivative(z, y) + problem.lam * problem.penalty.subgradient(w)
        yield restore(best)
        if not (size := np.linalg.norm(g)):
            return
        # By default, Polyak's first step towards the least that the loss can be.
        step_size = step_size or (value + np.sum(loss.conjugate(0 * y, y))) / size
        w = w - step_size / math.sqrt(k) * g / size
