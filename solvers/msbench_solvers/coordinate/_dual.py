"""Dual coordinate descent for the multi-class SVM, and what the dual methods share."""

from collections.abc import Iterator

import numpy as np

from msbench import Answer, Unsupported
from msbench.jit import kernel
from msbench_problems import Composite, arrays
from msbench_problems.arrays import Array
from msbench_problems.penalties import L2
from msbench_solvers.kernels.centring import centred
from msbench_solvers.kernels.lines import Lines, rows


def has_plain_ridge(problem: Composite) -> bool:
    """Whether w = −X'u / lam at the optimum, the intercept apart."""
    weights = problem.penalty.weights[: -1 if problem.intercept else None]
    return isinstance(problem.penalty, L2) and problem.lam > 0 and bool((weights == 1).all())


def require_plain_ridge(problem: Composite) -> None:
    problem.penalty_as(L2)
    if not has_plain_ridge(problem):
        raise Unsupported("needs the same positive penalty on every feature")


class Balanced:
    """The centred data, with the column of ones scaled to a fraction of a typical row's length."""

    def __init__(self, problem: Composite) -> None:
        self.problem, self._uncentre = centred(problem)
        #: The value in the intercept's column, or 0 if there is none.
        self.X, self.unit = self.problem.X, 0.0
        if problem.intercept:
            squares = arrays.squared_norms(self.X, axis=1)[:-1].sum()
            self.unit = float(0.3 * np.sqrt(squares / len(problem.y))) or 1.0
            factors = np.ones(self.X.shape[1])
            factors[-1] = self.unit
            self.X = self.X.copy() if self.X is problem.X else self.X
            arrays.scale(self.X, factors, axis=1)

    def restore(self, w: Array) -> Array:
        return self._uncentre(np.append(w[:-1], self.unit * w[-1])) if self.unit else w

    def penalty_terms(self, w: Array, u: Array) -> tuple[float, float]:
        """Give the penalty, and the part of the gap that comes from an unbalanced u."""
        if not self.unit:
            return self.problem.lam * float(w @ w) / 2, 0.0
        intercept = max(abs(self.unit * w[-1]), float(np.abs(self.problem.y).mean()))
        return self.problem.lam * float(w[:-1] @ w[:-1]) / 2, abs(intercept * u.sum())


def sum_hinge_sweeps(problem: Composite, rng: np.random.Generator | None) -> Iterator[Answer]:
    """Maximise Σ a − lam ‖W‖²/2 over a[i, c] in [0, 1], an entry at a time; shuffled by `rng`."""
    X, labels = rows(problem.X), problem.y.argmax(axis=1)
    steps = problem.lam / np.maximum(2 * arrays.squared_norms(problem.X, axis=0), 1e-200)
    a, W = np.zeros(problem.y.shape), np.zeros(problem.shape[::-1])
    while True:
        order = rng.permutation(len(a)) if rng else np.arange(len(a))
        _sweep(X, labels, order, steps, problem.lam, a, W)
        yield Answer(W.T, a)


@kernel
def _sweep(
    X: Lines, labels: Array, order: Array, steps: Array, lam: float, a: Array, W: Array
) -> None:
    for i in order:
        label, total = labels[i], 0.0
        label_score = X.dot(i, W[label])
        for c in range(len(W)):
            if c != label:
                new = min(max(a[i, c] + steps[i] * (1 - label_score + X.dot(i, W[c])), 0.0), 1.0)
                change, a[i, c] = new - a[i, c], new
                if change != 0:
                    X.add(i, -change / lam, W[c])
                    label_score, total = label_score + change / (2 * steps[i]), total + change
        if total != 0:
            X.add(i, total / lam, W[label])
