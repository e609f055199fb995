"""Greedy Q-aggregation (Dai, Rigollet and Zhang, 2012)."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from msbench import solver
from msbench_problems import Composite, arrays
from msbench_problems.arrays import Array
from msbench_problems.losses import Squared
from msbench_problems.penalties import Simplex


@solver(layout="columns")
def greedy_q(problem: Composite) -> Iterator[Array]:
    """Step k moves 2/(k + 1) of the way to the best vertex; step 1 picks the best model."""
    problem.loss_as(Squared)
    X, y, costs = problem.X, problem.y, problem.lam * problem.penalty_as(Simplex).weights
    squares = arrays.squared_norms(X, axis=1)
    w, z = np.zeros(problem.shape), np.zeros(len(y))
    for k in count(1):
        share = 2 / (k + 1)
        w, z = (1 - share) * w, (1 - share) * z
        j = np.argmin(X.T @ (z - y) + share / 2 * squares + costs)
        w[j] += share
        z += share * arrays.dense(X[:, [j]])[:, 0]
        yield w
