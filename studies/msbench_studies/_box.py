"""Express a view as a smooth problem over a box, the form that feasible descent theory uses."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from msbench import Answer, Unsupported
from msbench_problems import Composite, arrays
from msbench_problems.arrays import Array
from msbench_problems.losses import PiecewiseQuadratic
from msbench_problems.penalties import L2
from msbench_problems.views import LinearSystem
from msbench_solvers.coordinate.dual_cd import dual_cd
from msbench_solvers.gradient.newton import newton

_MAX_VARIABLES = 5000


@dataclass(frozen=True)
class BoxProblem:
    """Minimise f(x) = g(Ex) + b'x over low ≤ x ≤ high, for a strongly convex g.

    Functions take a row for each point.
    """

    low: Array
    high: Array
    gradient: Callable[[Array], Array]
    #: f(second) − f(first), without the cancellation of subtracting values.
    rise: Callable[[Array, Array], Array]
    point: Callable[[Answer], Array]
    optimum: Callable[[], Array]
    #: The Hessian or, where it varies, an upper bound on it. Its null space is that of E.
    hessian: Array

    def projected_gradient(self, x: Array) -> Array:
        return x - np.clip(x - self.gradient(x), self.low, self.high)


def box_problem(view: Any, first: Answer) -> BoxProblem:
    """Return the dual problem if the solver's first answer has a dual point, or else the primal."""
    if isinstance(view, LinearSystem):
        return _system(view)
    if not isinstance(view, Composite) or view.y.ndim > 1:
        raise Unsupported("the diagnostic takes linear systems, and composites with one target")
    view.penalty_as(L2)
    return _primal(view) if first.dual is None else _dual(view)


def _quadratic(
    Q: Array, b: Array, box: tuple[float, float], point: Any, optimum: Any
) -> BoxProblem:
    def gradient(x: Array) -> Array:
        return x @ Q + b

    def rise(first: Array, second: Array) -> Array:
        return np.sum((second - first) * gradient((first + second) / 2), axis=-1)

    low, high = (np.full(len(b), end) for end in box)
    return BoxProblem(low, high, gradient, rise, point, optimum, Q)


def _system(view: LinearSystem) -> BoxProblem:
    _check_size(len(view.b))
    A = arrays.dense(view.A)
    return _quadratic(
        A, -view.b, (-np.inf, np.inf), lambda a: a.w.copy(), lambda: np.linalg.lstsq(A, view.b)[0]
    )


def _dual(view: Composite) -> BoxProblem:
    """Build the dual. Each dual variable of an SVR is split into two that are not negative."""
    loss = view.loss_as(PiecewiseQuadratic)
    if view.intercept or not view.lam:
        raise Unsupported("the dual's feasible set is a box only without an intercept")
    _check_size(2 * len(view.y))
    X, y = arrays.dense(view.X), view.y
    if loss.classifies:
        E, b = X * y[:, None], -np.ones(len(y))
    else:
        E, b = np.vstack([X, -X]), loss.kink() + np.append(-y, y)

    def point(answer: Answer) -> Array:
        dual = np.array(answer.dual, dtype=float)
        return dual if loss.classifies else np.maximum(np.append(dual, -dual), 0.0)

    def optimum() -> Array:
        for answer in islice(dual_cd(view, np.random.default_rng(0)), 0, 100_000, 20):
            if np.abs(problem.projected_gradient(x := point(answer))).max() < 1e-13:
                break
        return x

    Q = E @ E.T / view.lam + loss.softness() * np.eye(len(b))
    problem = _quadratic(Q, b, (0.0, np.abs(loss.domain(1.0)).max()), point, optimum)
    return problem


def _primal(view: Composite) -> BoxProblem:
    smoothness = view.require_smoothness()
    _check_size(view.shape[0])
    X, y, ridge = arrays.dense(view.X), view.y, view.lam * view.penalty.weights

    def gradient(w: Array) -> Array:
        return view.loss.derivative(w @ X.T, y) @ X + ridge * w

    def rise(first: Array, second: Array) -> Array:
        losses = view.loss.value(second @ X.T, y) - view.loss.value(first @ X.T, y)
        return np.sum(losses, axis=-1) + ((second - first) * (second + first)) @ ridge / 2

    def optimum() -> Array:
        *_, w = islice(newton(view), 100)
        return w

    free, hessian = np.full(len(ridge), np.inf), smoothness * X.T @ X + np.diag(ridge)
    return BoxProblem(-free, free, gradient, rise, lambda a: a.w.copy(), optimum, hessian)


def _check_size(variables: int) -> None:
    if variables > _MAX_VARIABLES:
        raise Unsupported(f"the diagnostic is dense, and takes up to {_MAX_VARIABLES} variables")
