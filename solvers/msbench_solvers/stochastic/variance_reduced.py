"""SAG (Schmidt, Le Roux and Bach, 2017), SAGA (Defazio, Bach and Lacoste-Julien, 2014) and SVRG
(Johnson and Zhang, 2013).

Each keeps a derivative for every sample and the mean gradient that those give, and steps along
mean + share · (new − kept) · x. They differ in the share, and in when the kept values are renewed.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import PositiveFloat

from msbench import solver
from msbench.jit import Struct, kernel
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_problems.penalties import L2
from msbench_solvers.stochastic._samples import Samples, Setup


class _Memory(Struct):
    derivatives: Array
    mean: Array
    step: float
    share: float
    renews: bool


@solver(layout="rows")
def sag(
    problem: Composite, rng: np.random.Generator, step_size: PositiveFloat | None = None
) -> Iterator[Array]:
    """Stochastic average gradient. The default step is 1/L, for the samples' largest L."""
    problem.penalty_as(L2)  # It has no proximal form with a guarantee.
    setup = _setup(problem)
    memory = _memory(setup, step_size or 1 / setup.lipschitz(), 1 / setup.n, renews=True)
    while True:
        yield _one_pass(setup, memory, rng)


@solver(layout="rows")
def saga(
    problem: Composite, rng: np.random.Generator, step_size: PositiveFloat | None = None
) -> Iterator[Array]:
    """SAG's unbiased, proximal form. The default step is 1/3L."""
    setup = _setup(problem)
    memory = _memory(setup, step_size or 1 / (3 * setup.lipschitz()), 1.0, renews=True)
    while True:
        yield _one_pass(setup, memory, rng)


@solver(layout="rows")
def svrg(
    problem: Composite, rng: np.random.Generator, step_size: PositiveFloat | None = None
) -> Iterator[Array]:
    """Passes for a full gradient alternate with stochastic ones. The default step is 1/3L."""
    setup = _setup(problem)
    memory = _memory(setup, step_size or 1 / (3 * setup.lipschitz()), 1.0, renews=False)
    X, Y = setup.problem.X, setup.samples.Y
    while True:
        memory.derivatives[:] = problem.loss.derivative(X @ setup.W.T, Y)
        memory.mean[:] = (X.T @ memory.derivatives).T / setup.n
        yield setup.answer(setup.W)
        yield _one_pass(setup, memory, rng)


def _setup(problem: Composite) -> Setup:
    problem.require_smoothness()
    return Setup(problem)


def _memory(setup: Setup, step: float, share: float, renews: bool) -> _Memory:
    return _Memory(np.zeros(setup.samples.Y.shape), np.zeros(setup.W.shape), step, share, renews)


def _one_pass(setup: Setup, memory: _Memory, rng: np.random.Generator) -> Array:
    W, order = setup.W, rng.integers(setup.n, size=setup.n)
    _steps(setup.samples, memory, order, W, np.zeros(W.shape[1], np.int64), np.empty(len(W)))
    return setup.answer(W)


@kernel
def _steps(
    samples: Samples, memory: _Memory, order: Array, W: Array, done: Array, z: Array
) -> None:
    """Feature j has had done[j] of the steps. It catches up on the rest when a row needs it."""
    X, penalty, mean, step = samples.X, samples.penalty, memory.mean, memory.step
    strength, count = step * samples.lam, len(order)
    for t in range(count + 1):
        i = order[min(t, count - 1)]
        X.prefetch(order[min(t + 2, count - 1)])
        for k in range(0 if X.dense else X.size(i) if t < count else len(done)):
            j: Any = np.int64(X.index(i, k)) if t < count else k
            for c in range(len(W) if done[j] < t else 0):
                W[c, j] = penalty.prox_repeated(
                    j, W[c, j], step * mean[c, j], strength, t - done[j]
                )
            done[j] = t + 1
        if t == count:
            break
        for c in range(len(W)):
            z[c] = X.dot(i, W[c])
        samples.loss.derivative_at(z, samples.Y, i)
        for c in range(len(W)):
            change = z[c] - memory.derivatives[i, c]
            for k in range(X.size(i)):
                j = X.index(i, k)
                slope = mean[c, j] + memory.share * change * X.value(i, k)
                W[c, j] = penalty.prox_one(j, W[c, j] - step * slope, strength)
            if memory.renews:
                memory.derivatives[i, c] = z[c]
                X.add(i, change / len(samples.Y), mean[c])
