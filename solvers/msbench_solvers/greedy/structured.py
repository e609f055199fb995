"""Structured greedy selection (Huang, Zhang and Metaxas, 2011), with the groups as blocks."""

import math
from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from pydantic import PositiveFloat

from msbench import solver
from msbench_problems import arrays
from msbench_problems.arrays import Array
from msbench_problems.losses import Squared
from msbench_problems.views import Recovery
from msbench_solvers.greedy._fit import started
from msbench_solvers.kernels.centring import centred


@solver(layout="columns")
def structured_greedy(problem: Recovery, budget: PositiveFloat | None = None) -> Iterator[Array]:
    """Add the group that explains most for its coding cost, down to the noise or the budget."""
    problem.loss_as(Squared)
    problem, restore = centred(problem)
    X, y = problem.X, problem.y
    order, sizes = np.argsort(problem.groups, kind="stable"), np.bincount(problem.groups)
    blocks = np.split(order, np.cumsum(sizes)[:-1])
    inverses = sp.block_diag(
        [sp.coo_array(np.linalg.pinv(arrays.dense(X[:, b].T @ X[:, b]))) for b in blocks]
    )
    costs, spent = sizes + math.log2(len(blocks)), 0.0

    fit, _ = started(problem)
    floor = max(len(y) * problem.noise**2, 1e-24 * (y @ y))
    while True:
        yield restore(fit.coefficients(y))
        residual = fit.residual(y)
        correlations = (X.T @ residual)[order]
        explained = np.bincount(problem.groups[order], correlations * (inverses @ correlations))
        best = int(np.argmax(explained / costs))
        spent += costs[best]
        if residual @ residual <= floor or spent > (budget or math.inf):
            return
        if not sum(fit.add(j) for j in blocks[best]):
            return
