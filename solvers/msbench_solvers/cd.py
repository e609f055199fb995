"""Cyclic proximal coordinate descent (Friedman, Hastie, Höfling and Tibshirani, 2007)."""

from collections.abc import Iterator

import numpy as np

from msbench import solver
from msbench.jit import kernel
from msbench_problems import Composite, Loss, Separable
from msbench_problems.arrays import Array
from msbench_solvers.kernels import products
from msbench_solvers.kernels.centring import centred
from msbench_solvers.kernels.lines import Lines, columns


@solver(layout="columns")
def cd(problem: Composite) -> Iterator[Array]:
    """Coordinate descent over every feature, in order. A step is one sweep."""
    penalty, smoothness = problem.penalty_as(Separable), problem.require_smoothness()
    problem, restore = centred(problem)
    lines, w = columns(problem.X), problem.start()
    z = problem.predict(w) if w.any() else np.zeros(len(problem.y))
    derivative = problem.loss.derivative(z, problem.y)
    curvatures = np.empty(len(w))
    products.squared_norms(lines, curvatures)
    curvatures *= smoothness
    while True:
        _sweep(lines, problem.y, problem.loss, penalty, problem.lam, curvatures, w, z, derivative)
        yield restore(w)


@kernel
def _sweep(
    X: Lines,
    y: Array,
    loss: Loss,
    penalty: Separable,
    lam: float,
    curvatures: Array,
    w: Array,
    z: Array,
    derivative: Array,
) -> None:
    for j in range(len(w)):
        if curvatures[j] == 0:
            continue
        step = 1 / curvatures[j]
        change = penalty.prox_one(j, w[j] - step * X.dot(j, derivative), step * lam) - w[j]
        if change != 0:
            w[j] += change
            products.move(X, j, change, loss, y, z, derivative)
