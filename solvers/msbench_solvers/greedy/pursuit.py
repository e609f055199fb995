"""Orthogonal matching pursuit, and its forward-backward form FoBa (Zhang, 2011)."""

from collections.abc import Iterator

import numpy as np
from pydantic import NonNegativeFloat

from msbench import solver
from msbench_problems.arrays import Array
from msbench_problems.losses import Squared
from msbench_problems.views import Recovery
from msbench_solvers.greedy._fit import least_gain, started
from msbench_solvers.kernels.centring import centred


@solver(layout="columns")
def omp(problem: Recovery, threshold: NonNegativeFloat = 3.0) -> Iterator[Array]:
    """Add the feature closest to the residual and refit, while that gains more than noise."""
    return _pursue(problem, threshold, backward=False)


@solver(layout="columns")
def foba(problem: Recovery, threshold: NonNegativeFloat = 3.0) -> Iterator[Array]:
    """OMP that drops a feature when this costs at most half of what the last addition gained."""
    return _pursue(problem, threshold, backward=True)


def _pursue(problem: Recovery, threshold: float, backward: bool) -> Iterator[Array]:
    problem.loss_as(Squared)
    problem, restore = centred(problem)
    X, y, needed = problem.X, problem.y, least_gain(problem, threshold)
    fit, norms = started(problem)
    fixed, residual = len(fit.support), fit.residual(y)
    gains: dict[int, float] = {}
    yield restore(fit.coefficients(y))
    while fit.add(int(np.argmax(np.abs(X.T @ residual) / norms))):
        gains[len(fit.support)] = gain = (fit.Q[:, -1] @ residual) ** 2 / 2
        if gain <= needed:
            return
        w = fit.coefficients(y)
        while backward and len(fit.support) > fixed + 1:
            costs = (w * norms)[fit.support[fixed:]] ** 2 / 2
            if costs.min() > gains[len(fit.support)] / 2:
                break
            fit.remove(fixed + int(np.argmin(costs)))
            w = fit.coefficients(y)
        residual = fit.residual(y)
        yield restore(w)
