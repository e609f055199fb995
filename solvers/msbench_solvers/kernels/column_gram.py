"""The weighted Gram matrix of some columns, inside a kernel, without a copy of all of them.

The samples are taken a block at a time, which stays in the cache.
"""

import math

import numpy as np

from msbench.jit import Struct, count_ones, kernel, matrices
from msbench_problems.arrays import Array
from msbench_solvers.kernels.lines import Lines, unsigned

#: A block has this many entries, unless it would then have fewer samples than this.
_BLOCK_ENTRIES, _LEAST_SAMPLES = 2**14, 192
#: Sparse columns with this share of nonzeros are multiplied as dense ones.
_DENSE_ENOUGH = 0.16


class Columns(Struct):
    """Some columns of X, in the order of `chosen`, with a weight for each sample."""

    X: Lines
    chosen: Array
    weights: Array
    #: Whether each column's weighted mean is taken off it. `fill_gram` puts that in `means`.
    is_centred: bool
    means: Array


@kernel
def fill_gram(c: Columns, first: int, size: int, out: Array) -> None:
    """Fill the rows and the columns from `first` to `size` of the Gram matrix `out`."""
    mass, entries, n = 0.0, 0, len(c.weights)
    for i in range(len(c.weights)):
        mass += c.weights[i]
    for a in range(first, size):
        c.means[a] = _mean(c.X, c.chosen[a], c.weights, mass) if c.is_centred else 0.0
        out[a, : a + 1] = 0.0
    for a in range(size):
        entries += c.X.size(c.chosen[a])
    if c.X.dense or not (mass == n and _add_counts(c, first, size, out)):
        if c.X.dense or entries >= _DENSE_ENOUGH * n * size:
            _add_dense(c, first, size, out)
        else:
            _add_sparse(c, first, size, out, mass)
    for a in range(first, size):
        for b in range(a):
            out[b, a] = out[a, b]


@kernel
def _mean(X: Lines, j: int, weights: Array, mass: float) -> float:
    """The first entry of a full column is the origin, so that a constant one becomes zero."""
    origin, total = X.value(j, 0) if X.size(j) == len(weights) else 0.0, 0.0
    for k in range(X.size(j)):
        total += weights[X.index(j, k)] * (X.value(j, k) - origin)
    return origin + total / mass


@kernel
def _add_dense(c: Columns, first: int, size: int, out: Array) -> None:
    n = len(c.weights)
    length = min(n, max(_LEAST_SAMPLES, _BLOCK_ENTRIES // (size + 1)))
    room, cursors = np.empty((size + 1, length)), np.zeros(size, np.int64)
    for start in range(0, n, length):
        count, roots = min(length, n - start), room[size]
        for k in range(count):
            roots[k] = math.sqrt(c.weights[unsigned(start + k)])
        for a in range(size):
            j, mean, row = c.chosen[a], c.means[a], room[a]
            for k in range(count):
                value = c.X.value(j, unsigned(start + k)) if c.X.dense else 0.0
                row[k] = (value - mean) * roots[k]
            k, stop = cursors[a], 0 if c.X.dense else c.X.size(j)
            while k < stop and c.X.index(j, k) < start + length:
                i = np.uint64(c.X.index(j, k) - start)
                row[i], k = (c.X.value(j, k) - mean) * roots[i], k + 1
            cursors[a] = k
        earlier, later = room[:first, :count], room[first:size, :count]
        matrices.add_row_products(later, earlier, out[first:size, :first])
        matrices.add_row_gram(later, out[first:size, first:size])


@kernel
def _add_sparse(c: Columns, first: int, size: int, out: Array, mass: float) -> None:
    """Each entry is multiplied with those that its sample has in earlier columns, and joins them.

    Full columns are centred on the way, and the others afterwards, which costs them few digits.
    """
    n, X = len(c.weights), c.X
    length = min(n, max(_LEAST_SAMPLES, 8 * _BLOCK_ENTRIES // (size + 1)))
    values, places = np.empty((length, size + 1)), np.empty((length, size + 1), np.uint32)
    counts, cursors, left = np.empty(length, np.uint32), np.empty(size, np.int64), np.empty(size)
    for a in range(size):
        cursors[a], left[a] = 0, 0.0 if X.size(c.chosen[a]) == n else c.means[a]
    for start in range(0, n, length):
        counts[:] = 0
        for a in range(size):
            j, k, row = c.chosen[a], cursors[a], out[a]
            stop, centre = X.size(j), c.means[a] - left[a]
            while k < stop and X.index(j, k) < start + length:
                i, value = np.uint64(X.index(j, k) - start), X.value(j, k) - centre
                count, scaled = counts[i], value * c.weights[X.index(j, k)]
                values[i, count], places[i, count], counts[i] = value, a, count + 1
                if a >= first:
                    for m in range(np.uint64(count + 1)):
                        row[places[i, m]] += scaled * values[i, m]
                k += 1
            cursors[a] = k
    for a in range(first, size):
        for b in range(a + 1):
            out[a, b] -= mass * left[a] * left[b]


@kernel
def _add_counts(c: Columns, first: int, size: int, out: Array) -> bool:
    """Count shared ones, 64 samples at a time, if all weights and entries are ones. Say if so."""
    n, X, entries = len(c.weights), c.X, 0
    for a in range(size):
        j, others = c.chosen[a], 0
        for k in range(X.size(j)):
            others += X.value(j, k) != 1
        if others:
            return False
        entries += X.size(j)
    for k in range(n):
        entries *= c.weights[k] == 1
    if 100 * entries <= n * size:  # The bits would take more room than the entries.
        return False
    bits = np.zeros((size, n // 64 + 1), np.uint64)
    for a in range(size):
        j, row, word, place = c.chosen[a], bits[a], np.uint64(0), np.uint64(0)
        for k in range(X.size(j)):
            i = np.uint64(X.index(j, k))
            word = word if i >> np.uint64(6) == place else np.uint64(0)
            word, place = word | np.uint64(1) << (i & np.uint64(63)), i >> np.uint64(6)
            row[place] = word
    for a in range(first, size):
        for b in range(a + 1):
            shared = 0
            for k in range(bits.shape[1]):
                shared += count_ones(bits[a, k] & bits[b, k])
            out[a, b] = shared - n * c.means[a] * c.means[b]
    return True
