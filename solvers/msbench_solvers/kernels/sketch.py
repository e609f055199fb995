"""A copy of dense columns at one byte an entry, which a pass reads in an eighth of the time."""

import numpy as np

from msbench.jit import kernel
from msbench_problems.arrays import Array
from msbench_solvers.kernels.threads import in_parts


class Sketch:
    """Stores each column in 255 levels up to its largest entry. Products err by about 1%."""

    def __init__(self, columns: Array, vector: Array, out: Array) -> None:
        """The pass that makes the copy also puts the exact products with `vector` in `out`."""
        self._levels, self._units = np.empty(columns.shape, np.int8), np.empty(len(columns))
        arrays = columns, columns.view(np.int64), self._levels, self._units, out
        in_parts(lambda a, b: _round(vector, *(x[a:b] for x in arrays)), len(out))

    def dots(self, vector: Array, out: Array) -> None:
        """out[j] ≈ column j · vector."""
        size = np.abs(vector).max() or 1.0
        narrow = (vector / size).astype(np.float32)
        in_parts(lambda a, b: _dots(self._levels[a:b], narrow, out[a:b]), len(out))
        out *= size * self._units


@kernel
def _round(
    vector: Array, columns: Array, bits: Array, levels: Array, units: Array, out: Array
) -> None:
    for j in range(len(out)):
        # Magnitudes are ordered as their bits are, and a maximum of integers is vectorised.
        total, largest = 0.0, 0
        for i in range(len(vector)):
            total += columns[j, i] * vector[i]
            largest = max(largest, bits[j, i] & 0x7FFF_FFFF_FFFF_FFFF)
        out[j], units[j] = total, max(np.int64(largest).view(np.float64), 1e-300) / 127
        factor = 1 / units[j]
        for i in range(len(vector)):
            levels[j, i] = np.int32(np.rint(columns[j, i] * factor))


@kernel
def _dots(levels: Array, vector: Array, out: Array) -> None:
    for j in range(len(out)):
        total = np.float32(0)
        for i in range(len(vector)):
            total += np.float32(levels[j, i]) * vector[i]
        out[j] = total
