"""Dual coordinate descent for the multi-class SVM, and a check that the dual methods share."""

from collections.abc import Iterator

import numpy as np

from msbench import Answer, Unsupported
from msbench.jit import kernel
from msbench_problems import Composite, arrays
from msbench_problems.arrays import Array
from msbench_problems.penalties import L2
from msbench_solvers.kernels.lines import Lines, rows


def require_plain_ridge(problem: Composite) -> None:
    """Decline the problem unless w = −X'u / lam at its optimum, the intercept apart."""
    weights = problem.penalty_as(L2).weights[: -1 if problem.intercept else None]
    if problem.lam == 0 or np.any(weights != 1):
        raise Unsupported("needs the same positive penalty on every feature")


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
