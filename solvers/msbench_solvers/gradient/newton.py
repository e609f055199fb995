"""Truncated Newton with a line search (Dembo and Steihaug, 1983; Hsia, Chiang and Lin, 2018).

Preconditioned conjugate gradients solve for the step.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from msbench import solver
from msbench_problems import Composite
from msbench_problems.arrays import Array, Matrix
from msbench_solvers.gradient._preconditioner import preconditioner
from msbench_solvers.gradient._smooth import Smooth
from msbench_solvers.kernels.fused import RoughHessians


@solver(layout="rows")
def newton(problem: Composite) -> Iterator[Array]:
    """Newton's method for smooth objectives, by preconditioned conjugate gradients."""
    return newton_steps(Smooth(problem))


def newton_steps(f: Smooth) -> Iterator[Array]:
    X, y, loss = f.problem.X, f.problem.y, f.problem.loss
    first_norm = np.linalg.norm(f.gradient) or 1.0
    rough = RoughHessians(X, f.problem.lam) if y.ndim == 1 else None
    while True:
        accuracy = min(0.1, np.sqrt(np.linalg.norm(f.gradient) / first_norm))
        if rough:
            times = rough.at(loss.curvature(f.z, y))
        else:
            times = partial(_through_predictions, X, loss.hessian(f.z, y))
        direction = _direction(f, times, accuracy)
        moved = f.search(direction, X @ direction, length=1.0, fraction=1e-4)
        yield f.answer()
        if not moved:
            return


def _through_predictions(X: Matrix, hessian: Callable[[Array], Array], v: Array) -> Array:
    return X.T @ hessian(X @ v)


def _direction(f: Smooth, times: Callable[[Array], Array], accuracy: float) -> Array:
    """An approximate Newton step. `times` multiplies by the Hessian of the loss term."""
    precondition, step, residual = preconditioner(f), np.zeros(f.w.shape), -f.gradient
    direction = precondition(residual)
    size = np.vdot(residual, direction)
    goal = accuracy**2 * size
    for iteration in range(2 * f.w.size + 10):
        hessian_direction = times(direction) + f.ridge * direction
        if not (curvature := np.vdot(direction, hessian_direction)) > 0:
            return step if iteration else direction
        step += size / curvature * direction
        residual = residual - size / curvature * hessian_direction
        scaled = precondition(residual)
        size, previous = np.vdot(residual, scaled), size
        if size <= goal:
            break
        direction = scaled + size / previous * direction
    return step
