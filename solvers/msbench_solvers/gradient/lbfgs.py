"""Limited-memory BFGS (Liu and Nocedal, 1989)."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from pydantic import PositiveInt

from msbench import solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_solvers.gradient._smooth import Smooth

Pair = tuple[Array, Array, float]


@solver
def lbfgs(problem: Composite, memory: PositiveInt = 10) -> Iterator[Array]:
    """L-BFGS. Its line search reuses X times the direction, and so never reads the data."""
    f = Smooth(problem)
    pairs: deque[Pair] = deque(maxlen=memory)
    while True:
        w, gradient = f.w, f.gradient
        direction = -_inverse_hessian_times(gradient, pairs)
        change, length = f.problem.X @ direction, 1.0
        if not pairs:  # With no curvature seen yet, that along the line sets the scale.
            bend = np.vdot(change, f.problem.loss.hessian(f.z, f.problem.y)(change))
            bend += np.vdot(direction, f.ridge * direction)
            length = np.vdot(gradient, gradient) / bend if bend > 0 else 1.0
        moved = f.search(direction, change, length, fraction=1e-4)
        yield f.answer()
        s, t = f.w - w, f.gradient - gradient
        if (product := float(np.vdot(s, t))) > 0:
            pairs.append((s, t, product))
        elif not (moved or pairs):
            return
        else:
            pairs.clear()


def _inverse_hessian_times(v: Array, pairs: deque[Pair]) -> Array:
    """The two-loop recursion."""
    v, shares = v.copy(), []
    for s, t, product in reversed(pairs):
        shares.append(np.vdot(s, v) / product)
        v -= shares[-1] * t
    if pairs:
        _, t, product = pairs[-1]
        v *= product / np.vdot(t, t)
    for (s, t, product), share in zip(pairs, reversed(shares), strict=True):
        v += (share - np.vdot(t, v) / product) * s
    return v
