"""Products with X and then with its transpose, which read each row once, not twice."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from msbench.jit import kernel
from msbench_problems import Loss
from msbench_problems.arrays import Array, Matrix
from msbench_solvers.kernels.lines import Lines, rows
from msbench_solvers.kernels.products import squared_norms
from msbench_solvers.kernels.threads import in_parts

#: A sample is left out of a Hessian if it adds less than this fraction of lam, and of the mean.
_NEGLIGIBLE = 0.05
#: Rows whose longest has a square in this range are kept in float32.
_SINGLE_RANGE = 1e-20, 1e60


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


class RoughHessians:
    """Multiplies by X' diag(curvature) X, for a float32 copy of X. Sums are in float64."""

    def __init__(self, X: Matrix, lam: float) -> None:
        self._lines, self._squares, self._lam = rows(X), np.empty(X.shape[0]), lam
        squared_norms(self._lines, self._squares)
        if _SINGLE_RANGE[0] < self._squares.max() < _SINGLE_RANGE[1]:
            self._lines = replace(self._lines, values=self._lines.values.astype(np.float32))

    def at(self, curvature: Array) -> Callable[[Array], Array]:
        """Give the product for these curvatures, without the samples that hardly count."""
        traces = curvature * self._squares
        kept = np.flatnonzero(traces > _NEGLIGIBLE * min(self._lam, traces.mean()))

        def times(v: Array) -> Array:
            def part(start: int, stop: int) -> Array:
                out = np.zeros(len(v))
                _hessian_pass(self._lines, kept[start:stop], curvature, v, out)
                return out

            return sum(in_parts(part, len(kept)), np.zeros(len(v)))

        return times


@kernel
def _hessian_pass(X: Lines, kept: Array, curvature: Array, v: Array, out: Array) -> None:
    for i in kept:
        X.add(i, curvature[i] * X.dot(i, v), out)
