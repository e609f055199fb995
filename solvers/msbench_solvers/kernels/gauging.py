"""Steps that can tell their own duality gap for little, so that `auto` need not work it out."""

from collections.abc import Callable
from dataclasses import dataclass

from msbench import Answer
from msbench.jit import kernel
from msbench_problems.arrays import EPSILON, Array
from msbench_problems.losses import PiecewiseQuadratic


@dataclass(slots=True, kw_only=True)
class Gauged(Answer):
    """An answer whose `gauge` gives its objective and its gap, until the method moves on."""

    gauge: Callable[[], tuple[float, float]]


@kernel
def allowed_gap(objective: float, null_objective: float, tol: float) -> float:
    """The gap at which the error is `tol`, or which rounding hides."""
    scale = min(abs(objective), null_objective - objective)
    return tol * max(scale, 0.0) + 64 * EPSILON * abs(objective)


@kernel
def ridge_gap(
    loss: PiecewiseQuadratic, y: Array, ridge: Array, point: tuple[Array, Array, Array, Array]
) -> tuple[float, float]:
    """Give the objective and the gap under an L2 penalty with this second derivative.

    `point` has w, Xw, a dual point u, and X'u + ridge · w.
    """
    (w, z, u, stationarity), objective, gap = point, 0.0, 0.0
    for i in range(len(y)):
        value = loss.value(z[i], y[i])
        objective += value
        gap += value + loss.conjugate(u[i], y[i]) - z[i] * u[i]
    paid, penalty_gap = ridge_terms(ridge, w, stationarity)
    return objective + paid, gap + penalty_gap


@kernel
def ridge_terms(ridge: Array, w: Array, stationarity: Array) -> tuple[float, float]:
    """Give the penalty, and its part of the gap. Unpenalised features count as nearly fitted."""
    paid = gap = 0.0
    for j in range(len(w)):
        paid += ridge[j] * w[j] ** 2 / 2
        slope = stationarity[j]
        gap += slope**2 / (2 * ridge[j]) if ridge[j] > 0 else abs(w[j] * slope)
    return paid, gap
