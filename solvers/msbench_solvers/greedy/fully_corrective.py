"""Fully corrective forward selection (Shalev-Shwartz, Srebro and Zhang, 2010)."""

from collections.abc import Iterator

import numpy as np
from pydantic import NonNegativeFloat

from msbench import solver
from msbench_problems.arrays import Array
from msbench_problems.views import Recovery
from msbench_solvers.greedy._fit import Factorisation, least_gain, started
from msbench_solvers.kernels.centring import centred


@solver(layout="columns")
def fully_corrective(problem: Recovery, threshold: NonNegativeFloat = 3.0) -> Iterator[Array]:
    """For any smooth loss: add the feature of steepest descent, and minimise over the support."""
    smoothness = problem.require_smoothness()
    problem, restore = centred(problem)
    null, norms = started(problem)
    hessian = _factorised(problem, null.support, np.sqrt(smoothness))
    w = np.zeros(problem.shape)
    hessian, loss = _minimise(problem, hessian, w)
    while True:
        yield restore(w.copy())
        if not hessian.add(int(np.argmax(np.abs(problem.gradient(w)) / norms))):
            return
        hessian, lower = _minimise(problem, hessian, w)
        if loss - lower <= least_gain(problem, threshold):
            return
        loss = lower


def _minimise(problem: Recovery, hessian: Factorisation, w: Array) -> tuple[Factorisation, float]:
    """Newton steps on w, in place. The Hessian is renewed only when they converge slowly."""
    loss, y, support = problem.loss, problem.y, list(hessian.support)
    X = problem.X[:, support]
    z = X @ w[support]
    value, last = float(np.sum(loss.value(z, y))), np.inf
    for _ in range(100 if support else 0):
        gradient = X.T @ loss.derivative(z, y)
        step = -hessian.solve_normal(gradient)
        decrement, change, length = -gradient @ step, X @ step, 1.0
        if decrement <= 1e-14 * max(value, 1e-8):
            break
        while length > 1e-10 and np.sum(loss.value(z + length * change, y)) > value:
            length /= 2
        w[support] += length * step
        z += length * change
        value = float(np.sum(loss.value(z, y)))
        if decrement > last / 10:
            renewed = _factorised(problem, support, np.sqrt(loss.curvature(z, y) + 1e-12))
            hessian = renewed if renewed.support == support else hessian
        last = decrement
    return hessian, value


def _factorised(problem: Recovery, support: list[int], root: Array) -> Factorisation:
    hessian = Factorisation(problem.X, root)
    for j in support:
        hessian.add(j)
    return hessian
