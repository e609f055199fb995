"""Limited-memory BFGS (Liu and Nocedal, 1989)."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import count

import numpy as np
from pydantic import PositiveInt

from msbench import solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_solvers.gradient._preconditioner import preconditioner
from msbench_solvers.gradient._smooth import Smooth

Pair = tuple[Array, Array, float]


@solver
def lbfgs(problem: Composite, memory: PositiveInt = 10) -> Iterator[Array]:
    """L-BFGS. Its line search reuses X times the direction, and so never reads the data."""
    return lbfgs_steps(Smooth(problem), memory, preconditioned=False)


@solver
def quasi_newton(problem: Composite, memory: PositiveInt = 10) -> Iterator[Array]:
    """L-BFGS that starts from a sampled or diagonal Hessian, renewed at steps 1, 2, 4, 8, ..."""
    return lbfgs_steps(Smooth(problem), memory, preconditioned=True)


def lbfgs_steps(f: Smooth, memory: int, preconditioned: bool) -> Iterator[Array]:
    pairs: deque[Pair] = deque(maxlen=memory)
    initial: Callable[[Array], Array] = np.copy
    for step in count(1):
        if preconditioned and step.bit_count() == 1:
            initial = preconditioner(f)
        if preconditioned and step in (2, 4):  # The curvature at the start soon stops applying.
            pairs.clear()
        w, gradient = f.w, f.gradient
        direction = -_inverse_hessian_times(gradient, pairs, initial)
        if pairs:
            moved = f.search_from_one(direction, fraction=1e-4)
        # With no pairs yet, the curvature along the direction sets the first length.
        else:
            change = f.problem.X @ direction
            curvature = np.vdot(change, f.problem.loss.hessian(f.z, f.problem.y)(change))
            curvature += np.vdot(direction, f.ridge * direction)
            length = -float(np.vdot(gradient, direction)) / curvature if curvature > 0 else 1.0
            moved = f.search(direction, change, length, fraction=1e-4)
        yield f.answer()
        s, t = f.w - w, f.gradient - gradient
        if (product := float(np.vdot(s, t))) > 0:
            pairs.append((s, t, product))
        elif not (moved or pairs):
            return
        else:
            pairs.clear()


def _inverse_hessian_times(
    v: Array, pairs: deque[Pair], initial: Callable[[Array], Array]
) -> Array:
    """Multiply v by the approximate inverse Hessian, with the two-loop recursion."""
    v, shares = v.copy(), []
    for s, t, product in reversed(pairs):
        shares.append(np.vdot(s, v) / product)
        v -= shares[-1] * t
    v = initial(v)
    if pairs:
        _, t, product = pairs[-1]
        v *= product / np.vdot(t, initial(t))
    for (s, t, product), share in zip(pairs, reversed(shares), strict=True):
        v += (share - np.vdot(t, v) / product) * s
    return v
