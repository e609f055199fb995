"""Random order inside kernels. numba's own `permutation` takes seconds to compile."""

import numpy as np

from msbench.jit import kernel
from msbench_problems.arrays import Array


def seed_from(rng: np.random.Generator) -> Array:
    """The state that `draw` and `shuffle` advance."""
    return rng.integers(2**64, size=1, dtype=np.uint64)


@kernel
def draw(state: Array, bound: int) -> np.int64:
    """An integer below `bound` < 2^32, from the high bits of Knuth's 64-bit generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(((state[0] >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))


@kernel
def shuffle(order: Array, count: int, state: Array) -> None:
    """Permute the first `count` entries."""
    for k in range(count - 1, 0, -1):
        other = draw(state, k + 1)
        order[k], order[other] = order[other], order[k]
