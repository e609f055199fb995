"""Projected gradient (Goldstein, 1964; Levitin and Polyak, 1966), on a dual or a linear system."""

from collections.abc import Iterator

import numpy as np

from msbench import Answer, Unsupported, solver
from msbench_problems import Composite, arrays
from msbench_problems.losses import PiecewiseQuadratic
from msbench_problems.penalties import Nuclear
from msbench_problems.views import LinearSystem
from msbench_solvers.coordinate._dual import require_plain_ridge
from msbench_solvers.nuclear._reduced import Reduced


@solver
def projected_gradient(problem: Composite | LinearSystem) -> Iterator[Answer]:
    """Steps of 1/L on the dual of an SVM or of `nuclear`, or on a linear system."""
    if isinstance(problem, LinearSystem):
        return _on_system(problem)
    return _on_ball(problem) if isinstance(problem.penalty, Nuclear) else _on_dual(problem)


def _on_ball(problem: Composite) -> Iterator[Answer]:
    reduced = Reduced(problem, needs_full_rank=True)
    Z = np.zeros(reduced.H.shape)
    while True:
        Z = reduced.ascend(Z, reduced.primal(Z))
        yield reduced.answer(reduced.primal(Z), Z)


def _on_system(problem: LinearSystem) -> Iterator[Answer]:
    w, step = problem.start(), 1 / problem.lipschitz()
    while True:
        w = w - step * problem.gradient(w)
        yield Answer(w)


def _on_dual(problem: Composite) -> Iterator[Answer]:
    loss = problem.loss_as(PiecewiseQuadratic)
    require_plain_ridge(problem)
    if problem.intercept:
        raise Unsupported("an intercept makes the dual's feasible set more than a box")
    X, y, (low, high) = problem.X, problem.y, loss.domain(problem.y)
    step = 1 / (arrays.squared_spectral_norm(X) / problem.lam + loss.softness() or 1.0)
    u, w = np.zeros(y.shape), np.zeros(problem.shape)
    while True:
        u = u - step * (y + loss.softness() * u - X @ w)
        u = np.clip(u - np.clip(u, -step * loss.kink(), step * loss.kink()), low, high)
        w = -(X.T @ u) / problem.lam
        yield Answer(w, loss.dual_signs(y) * u)
