"""Find the largest few of many numbers, inside a kernel. numba's own way is slow to compile."""

import numpy as np

from msbench.jit import kernel
from msbench_problems.arrays import Array


@kernel
def largest(values: Array, count: int) -> Array:
    """Give the indices of this many of the largest values. That of the least of them is first."""
    heap = np.arange(count)
    for place in range(count // 2 - 1, -1, -1):
        _sink(heap, values, place, heap[place])
    for index in range(count, len(values)):
        if values[index] > values[heap[0]]:
            _sink(heap, values, 0, index)
    return heap


@kernel
def _sink(heap: Array, values: Array, place: int, index: int) -> None:
    """Put an index at this place, or further down, so that no parent is above its children."""
    while 2 * place + 1 < len(heap):
        child = 2 * place + 1
        child += child + 1 < len(heap) and values[heap[child + 1]] < values[heap[child]]
        if not values[heap[child]] < values[index]:
            break
        heap[place], place = heap[child], child
    heap[place] = index
