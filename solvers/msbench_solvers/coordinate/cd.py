"""Proximal coordinate descent (Friedman, Hastie, Höfling and Tibshirani, 2007; Nesterov, 2012)."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from msbench import solver
from msbench.jit import Struct, kernel
from msbench_problems import Composite, Loss, Separable
from msbench_problems.arrays import Array
from msbench_solvers.kernels import products
from msbench_solvers.kernels.centring import centred
from msbench_solvers.kernels.lines import Lines, columns


class _Objective(Struct):
    X: Lines
    y: Array
    loss: Loss
    penalty: Separable
    lam: float


@solver(layout="columns")
def cd(
    problem: Composite,
    rng: np.random.Generator,
    constant: Literal["exact", "L_c", "L_f"] = "exact",
    sampling: Literal["cyclic", "uniform", "lipschitz"] = "cyclic",
) -> Iterator[Array]:
    """Coordinate descent, with each coordinate's own constant, their largest, or the gradient's.

    Coordinate j takes a step of 1/L. `constant` chooses L: the Lipschitz constant of that
    coordinate (`exact`), the largest of those (`L_c`), or that of the whole gradient (`L_f`).
    """
    penalty, smoothness = problem.penalty_as(Separable), problem.require_smoothness()
    problem.require_one_target()
    problem, restore = centred(problem)
    lines, w = columns(problem.X), problem.start()
    z = problem.predict(w) if w.any() else np.zeros(len(problem.y))
    derivative = problem.loss.derivative(z, problem.y)
    curvatures = np.empty(len(w))
    products.squared_norms(lines, curvatures)
    curvatures *= smoothness
    probabilities = curvatures / curvatures.sum() if curvatures.any() else None
    if constant != "exact":
        curvatures[:] = curvatures.max() if constant == "L_c" else problem.lipschitz()
    order, objective = (
        np.arange(len(w)),
        _Objective(lines, problem.y, problem.loss, penalty, problem.lam),
    )
    while True:
        if sampling != "cyclic":
            order = rng.choice(len(w), len(w), p=probabilities if sampling == "lipschitz" else None)
        _sweep(objective, order, curvatures, w, z, derivative)
        yield restore(w)


@kernel
def _sweep(
    f: _Objective,
    order: Array,
    curvatures: Array,
    w: Array,
    z: Array,
    derivative: Array,
) -> None:
    X, y, loss, penalty, lam = f.X, f.y, f.loss, f.penalty, f.lam
    for j in order:
        if curvatures[j] == 0:
            continue
        step = 1 / curvatures[j]
        change = penalty.prox_one(j, w[j] - step * X.dot(j, derivative), step * lam) - w[j]
        if change != 0:
            w[j] += change
            products.move(X, j, change, loss, y, z, derivative)
