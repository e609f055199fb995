"""Treat a `Composite` as a mean over samples, each of which carries lam/n of the penalty."""

import math

import numpy as np

from msbench.jit import Struct
from msbench_problems import Composite, Loss, Separable, arrays
from msbench_problems.arrays import Array
from msbench_solvers.kernels.centring import centred
from msbench_solvers.kernels.lines import Lines, rows


class Samples(Struct):
    X: Lines
    #: A column for each output. The iterate has a row for each.
    Y: Array
    loss: Loss
    penalty: Separable
    lam: float


class Setup:
    """The centred problem, its samples and the iterate W, which every stochastic method needs."""

    def __init__(self, problem: Composite) -> None:
        penalty = problem.penalty_as(Separable)
        problem.require_convexity()
        self.problem, self._restore = centred(problem)
        X, y = self.problem.X, self.problem.y
        self.n = len(y)
        self.samples = Samples(
            rows(X), y.reshape(self.n, -1), problem.loss, penalty, problem.lam / self.n
        )
        self.W = np.ascontiguousarray(self.problem.start().reshape(X.shape[1], -1).T)

    def answer(self, W: Array) -> Array:
        return self._restore(W.T.reshape(self.problem.shape))

    def lipschitz(self) -> float:
        """Return the largest Lipschitz constant of any sample's gradient.

        If the loss has no largest curvature, its steepest slope at 0 is used instead.
        """
        loss, y = self.problem.loss, self.problem.y
        curvature = loss.smoothness()
        if math.isinf(curvature):
            curvature = np.abs(loss.derivative(np.zeros(y.shape), y)).max()
        largest = arrays.squared_norms(self.problem.X, axis=0).max()
        return float(curvature * largest + self.samples.lam) or 1.0
