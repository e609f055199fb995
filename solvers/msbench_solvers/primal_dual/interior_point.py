"""A primal-dual interior-point method with Mehrotra's corrector (Nocedal and Wright, 2006)."""

from collections.abc import Iterator

import numpy as np
import scipy

from msbench import Answer, solver
from msbench_problems import arrays
from msbench_problems.arrays import Array
from msbench_problems.views import ConstrainedSquares


@solver
def interior_point(problem: ConstrainedSquares) -> Iterator[Answer]:
    """Newton steps on X'(Xw − y) + A'mu = 0, Aw + s = b and s · mu → 0, with s and mu positive."""
    norms = np.sqrt(arrays.squared_norms(problem.X, axis=1))
    units = 1 / np.where(norms > 0, norms, norms.max() or 1.0)
    X, A, b = (
        arrays.scaled(problem.X, units, axis=1),
        arrays.scaled(problem.A, units, axis=1),
        problem.b,
    )
    Q, c = arrays.dense(X.T @ X), X.T @ problem.y
    lengths = np.sqrt(arrays.squared_norms(A, axis=0))
    lengths[lengths == 0] = 1.0
    gradient_size = np.abs(c).max() or 1.0
    w, mu = problem.start(), gradient_size / lengths
    s = np.abs(b) + lengths * gradient_size / (Q.max() or 1.0)
    for _ in range(200):
        matrix = Q + arrays.dense(A.T @ arrays.scaled(A, mu / s, axis=0))
        matrix += np.diag(1e-14 * matrix.diagonal() + 1e-14 * (Q.max() or 1.0))
        try:
            factor = scipy.linalg.cho_factor(matrix)
        except (np.linalg.LinAlgError, ValueError):  # Rounding has ended all progress.
            return
        residuals = Q @ w - c + A.T @ mu, A @ w + s - b
        _, ds, dmu = _direction(factor, A, s, mu, residuals, -s * mu)
        length, mean = _longest(s, ds, mu, dmu), s @ mu / len(s)
        centring = ((s + length * ds) @ (mu + length * dmu) / (s @ mu)) ** 3
        dw, ds, dmu = _direction(factor, A, s, mu, residuals, centring * mean - s * mu - ds * dmu)
        length = 0.995 * _longest(s, ds, mu, dmu)
        w, s, mu = w + length * dw, s + length * ds, mu + length * dmu
        if not np.isfinite(w).all():
            return
        yield Answer(units * w, mu)


def _direction(
    factor: tuple,
    A: arrays.Matrix,
    s: Array,
    mu: Array,
    residuals: tuple[Array, Array],
    target: Array,
) -> tuple[Array, Array, Array]:
    """The Newton step in which s · mu changes by `target`."""
    dual, primal = residuals
    dw = scipy.linalg.cho_solve(
        factor, -dual - A.T @ ((target + mu * primal) / s), check_finite=False
    )
    ds = -primal - A @ dw
    return dw, ds, (target - mu * ds) / s


def _longest(s: Array, ds: Array, mu: Array, dmu: Array) -> float:
    """The longest step, up to 1, that keeps s and mu from turning negative."""
    return float(1 / max(1.0, np.max(-ds / s), np.max(-dmu / mu)))
