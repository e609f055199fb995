"""Compute a step's predictions and the next gradient, reading each row of X once, not twice."""

import numpy as np
import scipy.sparse as sp

from msbench.jit import kernel
from msbench_problems import Loss
from msbench_problems.arrays import Array, Matrix
from msbench_solvers.kernels.lines import Lines, rows
from msbench_solvers.kernels.threads import in_parts


def fusing_pays(X: Matrix) -> bool:
    """Whether X is too large for the cache, and its rows cost more to read than a scalar `exp`."""
    return not sp.issparse(X) and X.size > 2**18 and X.shape[1] >= 50


def look_ahead(X: Matrix, loss: Loss, y: Array, z: Array, step: Array) -> tuple[Array, Array]:
    """Return X · step, and the loss's gradient at the predictions z + X · step."""
    lines, change = rows(X), np.empty(len(y))

    def part(start: int, stop: int) -> Array:
        gradient = np.zeros(len(step))
        _pass(lines, start, stop, loss, y, z, step, change, gradient)
        return gradient

    return change, np.sum(in_parts(part, len(y)), axis=0)


@kernel
def _pass(
    X: Lines,
    start: int,
    stop: int,
    loss: Loss,
    y: Array,
    z: Array,
    step: Array,
    change: Array,
    gradient: Array,
) -> None:
    for i in range(start, stop):
        change[i] = X.dot(i, step)
        X.add(i, loss.derivative(z[i] + change[i], y[i]), gradient)
