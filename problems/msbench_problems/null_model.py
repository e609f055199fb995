"""The null model: every penalised coordinate at zero, and the others fitted."""

import numpy as np

from msbench_problems import arrays
from msbench_problems.arrays import EPSILON, Array, Matrix
from msbench_problems.composite import Composite


def null_model(problem: Composite) -> Array:
    w = np.zeros(problem.shape)
    free = np.flatnonzero(problem.penalty.weights == 0)
    is_constant = problem.intercept and len(free) == 1
    if is_constant and (constant := problem.loss.best_constant(problem.y)) is not None:
        w[free] = constant
    elif len(free) and problem.loss.differentiable:
        w[free] = _newton(problem, problem.X[:, free])
    elif len(free):
        [index] = free  # Losses with kinks come with no free coordinate but the intercept.
        w[index] = _bisected_constant(problem)
    return w


def null_predictions(problem: Composite) -> Array:
    """Xw at the null model. An intercept alone takes no pass over the data."""
    w = null_model(problem)
    if w[: len(w) - problem.intercept].any():
        return problem.predict(w)
    return np.full(problem.y.shape, w[-1])


def null_gradient(problem: Composite) -> Array:
    """The loss term's gradient at the null model: zero if that fits to rounding."""
    derivative = problem.loss.derivative(null_predictions(problem), problem.y)
    if np.linalg.norm(derivative) <= 8 * EPSILON * np.linalg.norm(problem.y):
        return np.zeros(problem.shape)
    if problem.intercept:  # Its sum is zero but for rounding, which a column's mean would multiply.
        derivative = derivative - derivative.mean(axis=0)
    return problem.X.T @ derivative


def gradient_scale(problem: Composite) -> float:
    """The null gradient's largest entry. Where that is 0, the gradient at zero stands in."""
    size = np.abs(null_gradient(problem)).max()
    return float(size or np.abs(problem.gradient(np.zeros(problem.shape))).max() or 1.0)


def _newton(problem: Composite, F: Matrix) -> Array:
    """Minimise the loss over the coefficients of the columns F, by damped Newton steps."""
    loss, y = problem.loss, problem.y
    w, z = np.zeros((F.shape[1], *y.shape[1:])), np.zeros(y.shape)
    for _ in range(2 if loss.quadratic else 100):
        # Of the losses with several targets only squares come here, whose curvature is constant.
        root = np.sqrt(np.maximum(loss.curvature(z, y), 1e-12)).reshape(len(y), -1)[:, 0]
        wanted = -(loss.derivative(z, y).T / root).T
        step = arrays.least_squares(arrays.scaled(F, root, axis=0), wanted)
        change, before = F @ step, np.sum(loss.value(z, y))
        size, allowed = 1.0, before + 1e-14 * abs(before)
        while size > 0 and not np.sum(loss.value(z + size * change, y)) <= allowed:
            size /= 2
        w += size * step
        z = F @ w
        if size * np.abs(change).max() <= 1e-13 * max(1.0, np.abs(z).max()):
            break
    return w


def _bisected_constant(problem: Composite) -> float:
    """Find the best constant prediction, by bisection on the sign of the summed subgradient."""
    low, high = problem.y.min() - 1.0, problem.y.max() + 1.0
    for _ in range(100):
        middle = (low + high) / 2
        rising = np.sum(problem.loss.derivative(np.full(problem.y.shape, middle), problem.y)) > 0
        low, high = (low, middle) if rising else (middle, high)
    return float(middle)
