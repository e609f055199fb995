"""The alternating direction method of multipliers (Boyd, Parikh, Chu, Peleato and Eckstein, 2011).

Each problem is split into two terms with cheap proximal maps, and all run through one loop: ADMM in
its Douglas-Rachford form, with restarted Halpern averaging (Chen, Sun, Yuan, Zhang and Zhao, 2024)
where the problem is a linear or cone program.
"""

import math
from collections.abc import Callable, Iterator
from itertools import count

import numpy as np

from msbench import Answer, solver
from msbench_problems import Composite, arrays
from msbench_problems.arrays import Array
from msbench_problems.views import Decomposition, NormRegression
from msbench_solvers.nuclear._reduced import Reduced

Prox = Callable[[Array, float], Array]


@solver
def admm(problem: Composite | Decomposition | NormRegression) -> Iterator[Answer]:
    """Adaptive ADMM, for `nuclear`, `robust_decomposition` and `norm_regression`."""
    if isinstance(problem, Composite):
        return _nuclear(Reduced(problem))
    return _decomposition(problem) if isinstance(problem, Decomposition) else _norms(problem)


def _nuclear(reduced: Reduced) -> Iterator[Answer]:
    """In the design's singular basis the loss's proximal map is a division, at any rank."""
    S, H, lam = reduced.S, reduced.H, reduced.lam
    if not lam or not len(S):
        yield reduced.answer(H / S)
        return

    def shrink(V: Array, rho: float) -> Array:
        return arrays.map_spectrum(V, lambda s: np.maximum(s - lam / rho, 0.0))

    def fit(V: Array, rho: float) -> Array:
        return (S * H + rho * V) / (S * S + rho)

    rho = float(np.median(S**2))
    start = fit(np.zeros(H.shape), rho)
    for X, multiplier in _douglas_rachford(shrink, fit, start, rho, anchored=False):
        yield reduced.answer(X, multiplier / lam)


def _decomposition(problem: Decomposition) -> Iterator[Answer]:
    Y = problem.Y

    def shrink(V: Array, rho: float) -> Array:
        return arrays.map_spectrum(V, lambda s: np.maximum(s - 1 / rho, 0.0))

    def fit(V: Array, rho: float) -> Array:
        return V + np.clip(Y - V, -problem.lam / rho, problem.lam / rho)

    rho = Y.size / (4 * np.abs(Y).sum() or 1.0)
    for L, multiplier in _douglas_rachford(shrink, fit, problem.start(), rho, anchored=False):
        yield Answer(L, multiplier)


def _norms(problem: NormRegression) -> Iterator[Answer]:
    """Split the problem into its two norms and the affine set of (Xw − y, scale · weights · w)."""
    X, y, n = problem.X, problem.y, len(problem.y)
    gram = arrays.dense(X.T @ X)
    scale = math.sqrt(gram.trace() / (problem.weights @ problem.weights or 1.0)) or 1.0
    diagonal = scale * problem.weights * (problem.lam > 0)
    inverse = np.linalg.pinv(gram + np.diag(diagonal**2), hermitian=True, rtol=1e-14)
    w = problem.start()

    def shrink(v: Array, rho: float) -> Array:
        residual = _norm_prox(v[:n], problem.p, 1 / rho)
        return np.append(residual, _norm_prox(v[n:], problem.q, problem.lam / (scale * rho)))

    def project(v: Array, rho: float) -> Array:
        # As a correction to the last w, so that the inverse's rounding fades with the steps.
        w[:] += inverse @ (X.T @ (v[:n] + y - X @ w) + diagonal * (v[n:] - diagonal * w))
        return np.append(X @ w - y, diagonal * w)

    rho = math.sqrt(n) ** (2 / problem.p - 1) / (np.linalg.norm(y) or 1.0)
    start = np.append(-y, 0 * w)
    for _, multiplier in _douglas_rachford(shrink, project, start, rho, anchored=True):
        yield Answer(w, -multiplier[:n])


def _norm_prox(v: Array, order: float, step: float) -> Array:
    if order == 1:
        return v - np.clip(v, -step, step)
    if order == 2:
        return v * max(0.0, 1 - step / (np.linalg.norm(v) or 1.0))
    level = max(arrays.water_level(np.abs(v), step), 0.0)
    return np.clip(v, -level, level)


def _douglas_rachford(
    first: Prox, second: Prox, v: Array, rho: float, anchored: bool
) -> Iterator[tuple[Array, Array]]:
    """Minimise the sum of two terms, given their proximal maps. `anchored` adds Halpern averaging.

    Yields the first term's point, and the multiplier, which is a subgradient of that term.

    At a restart, rho moves towards the ratio of how far the multiplier and the point have moved.
    """
    anchor, since_restart, first_residual, at_last_restart = v, 0, math.inf, None
    for iteration in count(1):
        z = first(v, rho)
        x, multiplier = second(2 * z - v, rho), rho * (v - z)
        yield z, multiplier
        residual, since_restart = np.linalg.norm(x - z), since_restart + 1
        first_residual = float(residual) if since_restart == 1 else first_residual
        if since_restart >= 10 and (
            residual <= 0.2 * first_residual or since_restart >= 0.3 * iteration
        ):
            moves = [
                np.linalg.norm(a - b)
                for a, b in zip((multiplier, z), at_last_restart or (0, 0), strict=True)
            ]
            if min(moves) > 1e-12 * max(np.linalg.norm(multiplier), np.linalg.norm(z)):
                rho *= float(np.clip(moves[0] / moves[1] / rho, 0.01, 100)) ** 0.5
            anchor = v = x + multiplier / rho
            since_restart, at_last_restart = 0, (multiplier, z)
        elif anchored:
            v = (since_restart * (v + 2 * (x - z)) + anchor) / (since_restart + 1)
        else:
            v = v + 1.6 * (x - z)
