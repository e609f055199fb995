"""Stochastic gradient (Robbins and Monro, 1951), averaged (Polyak and Juditsky, 1992), as AdaGrad
(Duchi, Hazan and Singer, 2011), and with truncation (Langford, Li and Zhang, 2009).

The penalty acts by its gradient flow. A feature is given the flow that it has missed when a row
next needs it, so a step costs that row's nonzeros.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from msbench import Unsupported, solver
from msbench.jit import Struct, kernel
from msbench_problems import Composite, Separable
from msbench_problems.arrays import Array
from msbench_problems.penalties import L1, L2
from msbench_solvers.stochastic._samples import Samples, Setup

Schedule = Literal["passes", "constant", "sqrt", "inverse", "strongly_convex"]


class _Pass(Struct):
    #: A row of samples for each step, and that step's size.
    batches: Array
    sizes: Array
    #: The time for which the penalty has flowed before each step, and after the last.
    times: Array
    #: AdaGrad's sums of squares, shaped like the iterate. Empty for the other methods.
    squares: Array
    #: Every this many steps, if not 0, the iterate is added to a running sum.
    stride: int

    def catch_up(self, penalty: Separable, W: Array, flowed: Array, j: int, time: float) -> None:
        """Apply to feature j the flow of the penalty that it has missed since flowed[j]."""
        missed, flowed[j] = time - flowed[j], time
        for c in range(len(W) if missed > 0 else 0):
            pace = 1 / math.sqrt(self.squares[c, j]) if len(self.squares) else 1.0
            W[c, j] = penalty.flow(j, W[c, j], pace * missed)


@solver(layout="rows")
def sgd(
    problem: Composite,
    rng: np.random.Generator,
    step_size: PositiveFloat | None = None,
    schedule: Schedule = "passes",
    average: Literal["none", "all", "tail"] = "none",
    batch: PositiveInt = 1,
) -> Iterator[Array]:
    """Step t is step_size over 1 + passes, 1, √t or t, or else n/(lam t). The default is 1/L.

    The step sizes are those of the schedules `passes`, `constant`, `sqrt`, `inverse` and
    `strongly_convex`, in that order. The default is that of `step_size`.
    """
    if schedule == "strongly_convex" and not (isinstance(problem.penalty, L2) and problem.lam):
        raise Unsupported("the schedule n/(lam t) needs an L2 penalty")
    setup = Setup(problem)
    first, steps = step_size or 1 / setup.lipschitz(), math.ceil(setup.n / batch)
    # On sparse data, sample the iterates no more often than a step's cost can pay for.
    stride = math.ceil(setup.W.shape[1] * setup.n / max(1, batch * setup.problem.X.size))
    stride = 0 if average == "none" else min(stride, steps)
    total = np.zeros(setup.W.shape)
    earlier = deque([(0, total.copy())])  # The running sum at passes that lie about 10% apart.
    for passes in count(1):
        t = (passes - 1) * steps + np.arange(1.0, steps + 1)
        sizes = _sizes(schedule, first, t, steps, setup.samples.lam)
        _run(setup, _pass(setup, rng, sizes, batch, stride=stride), total)
        if average == "tail" and passes >= 1.1 * earlier[-1][0]:
            earlier.append((passes, total.copy()))
        while len(earlier) > 1 and earlier[1][0] <= passes / 2:
            earlier.popleft()
        since, base = earlier[0]
        yield setup.answer(
            (total - base) / ((passes - since) * (steps // stride)) if stride else setup.W
        )


@solver(layout="rows")
def adagrad(
    problem: Composite,
    rng: np.random.Generator,
    step_size: PositiveFloat = 0.1,
    delta: PositiveFloat = 1.0,
) -> Iterator[Array]:
    """Each coordinate's step is step_size / √(delta + its squared gradients so far)."""
    setup = Setup(problem)
    squares = np.full(setup.W.shape, delta)
    while True:
        _run(setup, replace(_pass(setup, rng, np.full(setup.n, step_size)), squares=squares))
        yield setup.answer(setup.W)


class _Truncation(L1):
    """L1's flow, for coefficients no larger than `threshold`."""

    threshold: float

    def flow(self, j: int, value: float, time: float) -> float:
        return self.prox_one(j, value, time) if abs(value) <= self.threshold else value


@solver(layout="rows")
def truncated_gradient(
    problem: Composite,
    rng: np.random.Generator,
    step_size: PositiveFloat | None = None,
    schedule: Literal["passes", "constant", "sqrt", "inverse"] = "passes",
    period: PositiveInt = 10,
    threshold: PositiveFloat | None = None,
) -> Iterator[Array]:
    """SGD that, every `period` steps, pulls the coefficients below `threshold` towards 0."""
    truncation = _Truncation(problem.penalty_as(L1).weights, threshold or math.inf)
    setup = Setup(replace(problem, penalty=truncation))
    first, n = step_size or 1 / setup.lipschitz(), setup.n
    for passes in count():
        t = passes * n + np.arange(1.0, n + 1)
        work = _pass(setup, rng, _sizes(schedule, first, t, n, setup.samples.lam))
        # Counted back from the pass's end, so that the answer is read just after a truncation.
        latest = np.maximum(np.arange(n + 1) - (np.arange(n + 1) - n) % period, 0)
        _run(setup, replace(work, times=work.times[latest]))
        yield setup.answer(setup.W)


def _sizes(schedule: Schedule, first: float, t: Array, steps: int, lam: float) -> Array:
    match schedule:
        case "passes":
            return first / (1 + (t - 1) / steps)
        case "strongly_convex":
            return 1 / (lam * t)
    return first / t ** {"constant": 0, "sqrt": 0.5, "inverse": 1}[schedule]


def _pass(
    setup: Setup, rng: np.random.Generator, sizes: Array, batch: int = 1, stride: int = 0
) -> _Pass:
    times = np.append(0.0, np.cumsum(sizes)) * setup.samples.lam
    batches = rng.integers(setup.n, size=(len(sizes), batch))
    return _Pass(batches, sizes, times, np.empty((0, 0)), stride)


def _run(setup: Setup, work: _Pass, total: Array | None = None) -> None:
    W = setup.W
    slopes = np.empty((work.batches.shape[1], len(W)))
    _steps(setup.samples, work, W, np.zeros(W.shape[1]), slopes, W if total is None else total)


@kernel
def _steps(
    samples: Samples, work: _Pass, W: Array, flowed: Array, slopes: Array, total: Array
) -> None:
    X, (steps, batch) = samples.X, work.batches.shape
    for t in range(steps):
        X.prefetch(work.batches[min(t + 2, steps - 1), 0])
        for b in range(batch):
            i = work.batches[t, b]
            for k in range(X.size(i)):
                work.catch_up(samples.penalty, W, flowed, X.index(i, k), work.times[t])
            for c in range(len(W)):
                slopes[b, c] = X.dot(i, W[c])
            samples.loss.derivative_at(slopes[b], samples.Y, i)
        for b in range(batch):
            i = work.batches[t, b]
            for c in range(len(W)):
                if len(work.squares) == 0:
                    X.add(i, -work.sizes[t] / batch * slopes[b, c], W[c])
                    continue
                for k in range(X.size(i)):
                    j, slope = X.index(i, k), slopes[b, c] * X.value(i, k)
                    work.squares[c, j] += slope * slope
                    W[c, j] -= work.sizes[t] * slope / math.sqrt(work.squares[c, j])
        summed = work.stride > 0 and (t + 1) % work.stride == 0
        for j in range(len(flowed) if summed or t == steps - 1 else 0):
            work.catch_up(samples.penalty, W, flowed, j, work.times[t + 1])
            for c in range(len(W) if summed else 0):
                total[c, j] += W[c, j]
