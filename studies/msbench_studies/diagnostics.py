"""Observers that compare any solver's iterates with convergence theory."""

import math

import numpy as np

from msbench import Answer, Instance, observer
from msbench_problems.arrays import Array
from msbench_studies._box import BoxProblem, box_problem

#: Shorter moves and smaller excesses are mostly rounding, and are left out.
_LEAST_MOVE, _LEAST_EXCESS = 1e-6, 1e-10
_MAX_NUMBERS = 10_000_000


class _IterateRecorder:
    """Collects the iterates, from the start at 0, until they hold `_MAX_NUMBERS` numbers."""

    def __init__(self, instance: Instance) -> None:
        self._view = instance.view
        self.points: list[Array] = []

    def see(self, answer: Answer) -> None:
        if not self.points:
            self.problem = box_problem(self._view, answer)
            self.points.append(np.zeros(len(self.problem.low)))
        if len(self.points) * len(self.points[0]) < _MAX_NUMBERS:
            self.points.append(self.problem.point(answer))


@observer
class FeasibleDescent(_IterateRecorder):
    """Whether the solver is a feasible descent method (Wang and Lin, 2014), and its constants."""

    def metrics(self) -> dict[str, float]:
        problem, x = self.problem, np.array(self.points)
        beta, gamma = _conditions(problem, x)
        optimum = problem.optimum()
        excess = problem.rise(optimum, x)
        counted = int(np.argmax(np.append(excess, 0.0) <= _LEAST_EXCESS))
        kappa = _error_bound(problem, x[:counted], optimum)
        inside = np.all((x >= problem.low - 1e-12) & (x <= problem.high + 1e-12))

        H = problem.hessian
        rho, diagonal = float(np.linalg.eigvalsh(H)[-1]), H.diagonal()
        phi = (rho + 1 + beta) * (1 + kappa * (1 + beta))
        return {
            "feasible_descent": inside and gamma > 0,
            "beta": beta,
            "gamma": gamma,
            "kappa": kappa,
            "rho": rho,
            "rate_bound": phi / (phi + gamma) if gamma > 0 else math.inf,
            "variables": len(H),
            # What theory gives for exact cyclic coordinate descent on a quadratic.
            "cyclic_beta": np.linalg.norm(np.eye(len(H)) - np.tril(H), 2),
            "cyclic_gamma": diagonal[diagonal > 0].min(initial=math.inf) / 2,
            "largest_diagonal": diagonal.max(),
        } | _rates(excess[:counted])


@observer
class GradientBounds(_IterateRecorder):
    """How a run compares with the textbook bounds for backtracking and sign gradient.

    The shares of the two rates that it uses are at most 1. `sign_decrease`, the least decrease of
    a step over the one that sign gradient promises, is at least 1.
    """

    def metrics(self) -> dict[str, float]:
        problem, x = self.problem, np.array(self.points)
        excess, steps = problem.rise(problem.optimum(), x), np.arange(len(x))
        mu, L = np.linalg.eigvalsh(problem.hessian)[[0, -1]]
        kept = (steps > 0) & (excess > _LEAST_EXCESS * excess[0])
        linear = excess[kept] / (excess[0] * (1 - mu / (2 * L)) ** steps[kept])
        gradients, L_infinity = problem.gradient(x[:-1]), x.shape[1] * L
        least = np.minimum.accumulate(np.sum(gradients**2, axis=1))
        sublinear = least * steps[1:] / (2 * L_infinity * excess[0])
        is_far = excess[:-1] > _LEAST_EXCESS * excess[0]
        decreases = -problem.rise(x[:-1], x[1:])[is_far]
        promised = np.sum(np.abs(gradients[is_far]), axis=1) ** 2 / (2 * L_infinity)
        return {
            "linear_bound_used": linear.max(initial=0),
            "sign_bound_used": sublinear.max(),
            "sign_decrease": np.min(decreases / promised, initial=math.inf),
        }


def _conditions(problem: BoxProblem, x: Array) -> tuple[float, float]:
    """The least beta and the greatest gamma that every step satisfies, with omega = 1."""
    moves = np.linalg.norm(np.diff(x, axis=0), axis=1)
    kept = moves >= _LEAST_MOVE
    if not kept.any():
        return math.nan, math.nan
    before, after, moves = x[:-1][kept], x[1:][kept], moves[kept]
    # The smallest e with after = Proj(before − gradient + e): a bound absorbs a push against it.
    e = after - before + problem.gradient(before)
    e = np.where(after <= problem.low, np.minimum(e, 0), e)
    e = np.where(after >= problem.high, np.maximum(e, 0), e)
    beta = np.max(np.linalg.norm(e, axis=1) / moves)
    return float(beta), float(np.min(-problem.rise(before, after) / moves**2))


def _error_bound(problem: BoxProblem, x: Array, optimum: Array) -> float:
    """The largest distance to the optimal set over the projected gradient: kappa, from below."""
    gradient = problem.gradient(optimum)
    loose = np.abs(gradient) <= 1e-8 * max(1.0, np.abs(gradient).max(), problem.hessian.max())
    values, vectors = np.linalg.eigh(problem.hessian[np.ix_(loose, loose)])
    flat = vectors[:, values <= 1e-10 * values.max(initial=0)]
    offsets = x - optimum
    if flat.size:  # The optimal set is more than a point.
        room = (problem.low - optimum)[loose], (problem.high - optimum)[loose]
        offsets[:, loose] -= _project(offsets[:, loose], flat, *room)
    ratios = np.linalg.norm(offsets, axis=1) / np.linalg.norm(problem.projected_gradient(x), axis=1)
    return float(ratios.max(initial=0))


def _project(points: Array, basis: Array, low: Array, high: Array) -> Array:
    """Each row's projection on span(basis) ∩ box, by Dykstra's algorithm."""
    inside, correction = points, np.zeros(points.shape)
    for _ in range(5000):
        on_span = inside @ basis @ basis.T
        previous, inside = inside, np.clip(on_span + correction, low, high)
        correction += on_span - inside
        change = np.linalg.norm(inside - on_span, axis=1) + np.linalg.norm(
            inside - previous, axis=1
        )
        if np.all(change <= 1e-6 * np.linalg.norm(points - inside, axis=1) + 1e-14):
            break
    return inside


def _rates(excess: Array) -> dict[str, float]:
    """The worst ratio of successive excesses, and a log-linear fit to the second half."""
    if len(excess) < 5:
        return {}
    steps = np.arange(len(excess) // 2, len(excess))
    logs = np.log(excess[steps])
    return {
        "sweeps": len(excess),
        "worst_ratio": np.max(excess[1:] / excess[:-1]),
        "rate": math.exp(np.polyfit(steps, logs, 1)[0]),
        "rate_r2": np.corrcoef(steps, logs)[0, 1] ** 2,
    }
