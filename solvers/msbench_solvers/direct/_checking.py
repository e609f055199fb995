"""Check points that were solved on a working set against all of the data.

The derivatives at neighbouring points of a path lie close to the span of a few of them. One pass
with those few therefore bounds all of the gradients, and only the units that the bound leaves in
doubt are read again.
"""

import math

import numpy as np

from msbench.jit import kernel
from msbench_problems.arrays import Array
from msbench_solvers.direct._fitting import FIRST_COEFFICIENT, LAM, LOSS
from msbench_solvers.direct._quadratic import Quadratic
from msbench_solvers.direct._units import objective_and_gap, with_dual_term
from msbench_solvers.direct._working_set import WorkingSet
from msbench_solvers.kernels.column_gram import Columns
from msbench_solvers.kernels.gauging import allowed_gap
from msbench_solvers.kernels.products import many_dots
from msbench_solvers.kernels.triangular import add_multiple

#: How many derivatives span the others.
_ANCHORS = 4
#: `check` needs room for this many rows more than it has points.
SPARE_ROWS = _ANCHORS + 1


@kernel
def check(
    held: WorkingSet, f: Quadratic, c: Columns, points: Array, derivatives: Array, gradients: Array
) -> Array:
    """Say whether each point is within the target. The quadratic gets the last one's gradient.

    `held.entry_lams` gets the lam below which each unit would enter at the last point. A unit that
    violates optimality at another point gets as large a multiple of the last lam. `gradients` is
    room for a row for each point, and `SPARE_ROWS` more.
    """
    units, entry_lams, last = held.units, held.entry_lams, len(points) - 1
    share, last_lam, peaks = units.l1_ratio, points[last, LAM], gradients[-1]
    if last == 0:
        c.X.dot_all(derivatives[0], gradients[0])
        peaks = gradients[0]
    else:
        if held.lengths[0] < 0:
            _find_lengths(c, held.lengths)
        _bound_gradients(c, held.lengths, points, derivatives, gradients)
    for k in range(len(entry_lams)):
        kink = units.weights[k] * share
        entry_lams[k] = units.norm(k, gradients[last]) / kink if kink > 0 else np.inf
    suspects, count = np.empty(len(entry_lams), np.intp), 0
    for k in range(len(entry_lams)):
        suspects[count] = k
        count += units.norm(k, peaks) > last_lam * units.weights[k] * share
    if last > 0:
        many_dots(c.X, held.features_with(f, suspects[:count]), derivatives[:last], gradients)

    is_solved = np.empty(len(points), np.bool_)
    for row in range(len(points)):
        point, gradient, lam, duals = points[row], gradients[row], points[row, LAM], (1.0, 0.0)
        for k in suspects[:count]:
            size, kink = units.norm(k, gradient), units.weights[k] * share
            duals = with_dual_term(duals, size, lam * units.weights[k], share)
            if size > lam * kink > 0:
                entry_lams[k] = max(entry_lams[k], size / kink * (last_lam / lam))
        for a in range(f.state["size"]):
            f.gradient[a] = gradient[c.chosen[a]]
        at_point = point[FIRST_COEFFICIENT:], f.gradient, point[LOSS]
        objective, gap = objective_and_gap(f.units, f.state["units"], lam, at_point, duals)
        is_solved[row] = gap <= allowed_gap(objective, f.state["null_objective"], f.state["tol"])
    return is_solved


@kernel
def _bound_gradients(
    c: Columns, lengths: Array, points: Array, derivatives: Array, gradients: Array
) -> None:
    """Find the last point's gradient, and bound each feature's at all points, in the last row.

    For that bound, a point's gradient is scaled by the last lam over its own.
    """
    count, n = derivatives.shape
    basis, shares, rest = np.zeros((_ANCHORS, n)), np.zeros((count, _ANCHORS)), np.empty((count, n))
    for row in range(count):
        for i in range(n):
            rest[row, i] = derivatives[row, i]
    for b in range(_ANCHORS):  # Gram and Schmidt's process, from the last point on.
        anchor = rest[(count - 1) * (_ANCHORS - 1 - b) // (_ANCHORS - 1)]
        length = math.sqrt(_inner(anchor, anchor))
        add_multiple(1 / length if length > 0 else 0.0, anchor, basis[b])
        for row in range(count):
            shares[row, b] = _inner(rest[row], basis[b])
            add_multiple(-shares[row, b], basis[b], rest[row])

    products, peaks = gradients[-1 - _ANCHORS : -1], gradients[-1]
    many_dots(c.X, np.arange(len(peaks)), basis, products)
    peaks[:] = 0.0
    for row in range(count):
        scale, left = points[-1, LAM] / points[row, LAM], math.sqrt(_inner(rest[row], rest[row]))
        for j in range(len(peaks)):
            explained = 0.0
            for b in range(_ANCHORS):
                explained += shares[row, b] * products[b, j]
            peaks[j] = max(peaks[j], scale * (abs(explained) + lengths[j] * left))
    for j in range(len(peaks)):
        gradients[count - 1, j] = shares[-1, 0] * products[0, j]


@kernel
def _find_lengths(c: Columns, lengths: Array) -> None:
    """With an intercept the derivatives sum to zero, so a column's mean does not count."""
    X, n = c.X, len(c.weights)
    for j in range(len(lengths)):
        mean = square = 0.0
        for k in range(X.size(j) if c.is_centred else 0):
            mean += X.value(j, k)
        mean /= n
        for k in range(X.size(j)):
            square += (X.value(j, k) - mean) ** 2
        lengths[j] = math.sqrt(square + (n - X.size(j)) * mean**2)


@kernel
def _inner(first: Array, second: Array) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total
