"""FISTA (Beck and Teboulle, 2009), with the gradient restart of O'Donoghue and Candès (2015)."""

import math
from collections.abc import Iterator

import numpy as np

from msbench import solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_solvers.kernels.centring import centred


@solver(layout="columns")
def fista(problem: Composite, restart: bool = True) -> Iterator[Array]:
    """Accelerated proximal gradient, restarted when the momentum points uphill."""
    problem.require_convexity()
    problem, restore = centred(problem)
    step = 1 / problem.lipschitz()
    w = ahead = problem.start()
    t = 1.0
    while True:
        previous, w = w, problem.prox(ahead - step * problem.gradient(ahead), step)
        yield restore(w)
        move = w - previous
        if restart and np.vdot(ahead - w, move) > 0:
            t = 1.0
        t, earlier = (1 + math.sqrt(1 + 4 * t * t)) / 2, t
        ahead = w + (earlier - 1) / t * move
