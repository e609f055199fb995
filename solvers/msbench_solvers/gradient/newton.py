"""Truncated Newton with a line search (Dembo and Steihaug, 1983; Hsia, Chiang and Lin, 2018).

Preconditioned conjugate gradients solve for the step.
"""

from collections.abc import Iterator

import numpy as np

from msbench import solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_solvers.gradient._preconditioner import preconditioner
from msbench_solvers.gradient._smooth import Smooth


@solver(layout="rows")
def newton(problem: Composite) -> Iterator[Array]:
    """Newton's method for smooth objectives, by preconditioned conjugate gradients."""
    return newton_steps(Smooth(problem))


def newton_steps(f: Smooth) -> Iterator[Array]:
    first_norm = np.linalg.norm(f.gradient) or 1.0
    while True:
        accuracy = min(0.1, np.sqrt(np.linalg.norm(f.gradient) / first_norm))
        moved = f.search(*_direction(f, accuracy), length=1.0, fraction=1e-4)
        yield f.answer()
        if not moved:
            return


def _direction(f: Smooth, accuracy: float) -> tuple[Array, Array]:
    """An approximate Newton step, and X times it."""
    X, y, loss = f.problem.X, f.problem.y, f.problem.loss
    hessian = loss.hessian(f.z, y)
    precondition = preconditioner(f)

    step, change, residual = np.zeros(f.w.shape), np.zeros(y.shape), -f.gradient
    direction = precondition(residual)
    size = np.vdot(residual, direction)
    goal = accuracy**2 * size
    for iteration in range(2 * f.w.size + 10):
        X_direction = X @ direction
        hessian_direction = X.T @ hessian(X_direction) + f.ridge * direction
        if not (curvature := np.vdot(direction, hessian_direction)) > 0:
            return (step, change) if iteration else (direction, X_direction)
        step += size / curvature * direction
        change += size / curvature * X_direction
        residual = residual - size / curvature * hessian_direction
        scaled = precondition(residual)
        size, previous = np.vdot(residual, scaled), size
        if size <= goal:
            break
        direction = scaled + size / previous * direction
    return step, change
