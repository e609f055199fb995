"""Proximal gradient with spectral steps (Wright, Nowak and Figueiredo, 2009).

The step alternates between Barzilai and Borwein's two (Frassoldati, Zanni and Zanghirati, 2008),
and the objective need only stay below its recent values.
"""

from collections import deque
from collections.abc import Iterator
from itertools import count

import numpy as np
import scipy.sparse as sp

from msbench import solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_solvers.kernels.centring import centred

#: The line search compares with the largest of this many recent objectives.
_MEMORY = 10
#: After this many steps, a float32 copy of a dense X has paid for itself.
_FLOAT64_STEPS = 4


@solver(layout="rows")
def sparsa(problem: Composite) -> Iterator[Array]:
    """Proximal gradient with spectral steps, for any smooth loss and convex penalty."""
    problem.require_gradient()
    problem.require_convexity()
    problem, restore = centred(problem)
    passes, w = _Passes(problem), problem.start()
    z, derivative, gradient = passes.exact(w)
    values, short_steps = deque([problem.value(w, z)], _MEMORY), deque[float](maxlen=3)
    change = passes.times(gradient)
    curvature = np.vdot(change, problem.loss.hessian(z, problem.y)(change))
    step = np.vdot(gradient, gradient) / curvature if curvature > 0 else 1.0
    for k in count(1):
        for _ in range(200):
            move = problem.prox(w - step * gradient, step) - w
            ahead, square = z + passes.times(move), np.vdot(move, move)
            value = problem.value(w + move, ahead)
            # The slack is not a fraction of `value`, which would let an overflow pass.
            if value <= max(values) + 1e-15 * abs(values[-1]) - 1e-4 * square / step:
                break
            step /= 3
        w, z, before = problem.prox(w - step * gradient, step), ahead, gradient
        values.append(value)
        yield restore(w)
        if k % 25 == 0 or not square:  # Clear the rounding that the updates have gathered.
            z, derivative, gradient = passes.exact(w)
            values.append(problem.value(w, z))
        else:
            derivative, earlier = problem.loss.derivative(z, problem.y), derivative
            gradient = gradient + passes.transposed_times(derivative - earlier)
        if k == _FLOAT64_STEPS:
            passes.switch_to_float32()
        # Coordinates that the penalty holds still say nothing of the curvature that matters.
        gradient_change = (gradient - before) * (move != 0)
        if (product := np.vdot(move, gradient_change)) > 0:
            long, short = square / product, product / np.vdot(gradient_change, gradient_change)
            short_steps.append(short)
            step = min(short_steps) if short < 0.5 * long else long


class _Passes:
    """Computes the products with X, perhaps in float32.

    They are products of changes, so the rounding error is a fraction of a change, not of the point.
    """

    def __init__(self, problem: Composite) -> None:
        self._problem, self._X = problem, problem.X

    def switch_to_float32(self) -> None:
        X = self._problem.X
        if not sp.issparse(X) and X.size > 100_000:
            self._X = X.astype(np.float32)
            if not 1e-15 < np.abs(self._X[:: 1 + len(X) // 50]).max() < 1e15:
                self._X = X

    def exact(self, w: Array) -> tuple[Array, Array, Array]:
        """Return Xw, the loss's derivative and its gradient, computed afresh in float64."""
        problem = self._problem
        z = problem.predict(w) if w.any() else np.zeros(problem.y.shape)
        derivative = problem.loss.derivative(z, problem.y)
        return z, derivative, (derivative.T @ problem.X).T

    def times(self, v: Array) -> Array:
        return self._X @ v.astype(self._X.dtype)

    def transposed_times(self, v: Array) -> Array:
        return (v.astype(self._X.dtype).T @ self._X).T
