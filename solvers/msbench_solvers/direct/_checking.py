"""Check points that were solved on a working set against all of the data."""

import numpy as np

from msbench.jit import kernel
from msbench_problems.arrays import Array, Matrix
from msbench_solvers.direct._fitting import FIRST_COEFFICIENT, LAM, LOSS
from msbench_solvers.direct._quadratic import Quadratic
from msbench_solvers.direct._units import Units, objective_and_gap, with_dual_term
from msbench_solvers.kernels.column_gram import Columns
from msbench_solvers.kernels.gauging import allowed_gap

#: OpenBLAS makes a product of this many multiplications without first copying its operands.
_SMALL_PRODUCT = 900_000


def gradients_at(X: Matrix, c: Columns, derivatives: Array) -> Array:
    """Give X'u for each row u of `derivatives`, as a column."""
    if len(derivatives) > 1 and not c.X.dense:
        return X.T @ np.ascontiguousarray(derivatives.T)
    gradients = np.empty((X.shape[1], len(derivatives)))
    if not c.X.dense:
        _sparse_gradient(c, derivatives[0], gradients)
        return gradients
    by_sample, count = np.ascontiguousarray(derivatives.T), _SMALL_PRODUCT // derivatives.size
    count = count if count >= 16 and len(derivatives) > 1 else len(gradients)
    for start in range(0, len(gradients), count):
        part = slice(start, start + count)
        np.matmul(c.X.values[part], by_sample, out=gradients[part])
    return gradients


@kernel
def _sparse_gradient(c: Columns, derivative: Array, out: Array) -> None:
    for j in range(len(out)):
        out[j, 0] = c.X.dot(j, derivative)


@kernel
def check(
    units: Units, f: Quadratic, c: Columns, points: Array, gradients: Array, entry_lams: Array
) -> Array:
    """Say whether each point is within the target. The quadratic gets the last one's gradient.

    `entry_lams` gets the lam below which each unit would enter at the last point. A unit that
    violates optimality at another point gets as large a multiple of the last lam.
    """
    last, share = len(points) - 1, units.l1_ratio
    scales, peaks = np.empty(len(points)), np.empty(len(gradients))
    for row in range(len(points)):
        scales[row] = points[last, LAM] / points[row, LAM] if row < last else 1.0
    for j in range(len(gradients)):
        peak = 0.0
        for row in range(len(points)):
            peak = max(peak, abs(gradients[j, row]) * scales[row])
        peaks[j] = peak
    suspects, count = np.empty(len(entry_lams), np.intp), 0
    for k in range(len(entry_lams)):
        kink, suspects[count] = units.weights[k] * share, k
        entry_lams[k] = units.norm(k, gradients[:, last]) / kink if kink > 0 else np.inf
        count += units.norm(k, peaks) > points[last, LAM] * kink

    is_solved = np.empty(len(points), np.bool_)
    for row in range(len(points)):
        point, gradient, lam, duals = points[row], gradients[:, row], points[row, LAM], (1.0, 0.0)
        for k in suspects[:count]:
            size, kink = units.norm(k, gradient), units.weights[k] * share
            duals = with_dual_term(duals, size, lam * units.weights[k], share)
            if size > lam * kink > 0:
                entry_lams[k] = max(entry_lams[k], size / kink * scales[row])
        for a in range(f.state["size"]):
            f.gradient[a] = gradient[c.chosen[a]]
        at_point = point[FIRST_COEFFICIENT:], f.gradient, point[LOSS]
        objective, gap = objective_and_gap(f.units, f.state["units"], lam, at_point, duals)
        is_solved[row] = gap <= allowed_gap(objective, f.state["null_objective"], f.state["tol"])
    return is_solved
