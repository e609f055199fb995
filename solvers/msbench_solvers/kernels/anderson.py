"""Anderson extrapolation of the sweeps of coordinate descent (Bertrand and Massias, 2021)."""

import numpy as np

from msbench.jit import kernel
from msbench_problems.arrays import Array

#: It combines this many moves, and so needs one more iterate.
DEPTH = 5


@kernel
def extrapolate(history: Array, norms: Array) -> bool:
    """Put in history[0] the affine combination of the iterates whose moves cancel best."""
    system = np.ones((DEPTH, DEPTH + 1))
    for a in range(DEPTH):
        for b in range(a + 1):
            total = 0.0
            for k in range(history.shape[1]):
                move = (history[a + 1, k] - history[a, k]) * norms[k] ** 2
                total += move * (history[b + 1, k] - history[b, k])
            system[a, b] = system[b, a] = total
        system[a, a] *= 1 + 1e-10
    for a in range(DEPTH):  # Gauss-Jordan elimination; LAPACK would add seconds of compilation.
        if not system[a, a] > 0:
            return False
        for b in range(DEPTH):
            ratio = system[b, a] / system[a, a] if b != a else 0.0
            for c in range(DEPTH + 1):
                system[b, c] -= ratio * system[a, c]
    total = 0.0
    for a in range(DEPTH):
        system[a, DEPTH] /= system[a, a]
        total += system[a, DEPTH]
    for k in range(history.shape[1]):
        last, change = history[DEPTH, k], 0.0
        for a in range(DEPTH):
            change += system[a, DEPTH] / total * (history[a + 1, k] - last)
        history[0, k] = last + change if last != 0 else 0.0
    return True
