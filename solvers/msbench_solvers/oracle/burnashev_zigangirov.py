"""Probabilistic bisection on a grid (Burnashev and Zigangirov, 1974; Castro and Nowak, 2007).

The posterior is a binary tree of conditional probabilities, so a query costs O(log bins).
"""

import math
from collections.abc import Iterator

import numpy as np
from pydantic import PositiveFloat

from msbench import solver
from msbench.jit import kernel
from msbench_problems.arrays import Array
from msbench_problems.oracles import LabelOracle
from msbench_solvers.oracle._epochs import chunks

_MAX_BINS = 2**22


@solver(knows=["kappa", "slope"])
def burnashev_zigangirov(
    oracle: LabelOracle,
    rng: np.random.Generator,
    kappa: float,
    slope: float,
    fineness: PositiveFloat = 1.0,
) -> Iterator[float]:
    """Query beside the posterior's median, on `fineness` times the bins that it can tell apart."""
    T = oracle.budget
    exponent = math.log(0.25 * slope**2 * T / math.log(max(T, 2))) / (2 * kappa - 2)
    bins = max(2, math.ceil(fineness * math.exp(min(exponent, math.log(_MAX_BINS)))))
    margin = min(0.4, slope * (0.5 / bins) ** (kappa - 1))
    tree = _uniform(bins)
    for first, last in chunks(T):
        yield _queries(oracle, tree, bins, margin, rng.random(last - first))


def _uniform(bins: int) -> Array:
    """Build the tree of the uniform prior over the bins.

    Node k has the children 2k and 2k + 1, and holds its share of its parent's mass.
    """
    level = np.zeros(2 ** math.ceil(math.log2(bins)))
    level[:bins] = 1.0
    shares: list[Array] = []
    while len(level) > 1:
        parents = level[::2] + level[1::2]
        shares.insert(0, level / np.maximum(np.repeat(parents, 2), 1.0))
        level = parents
    return np.concatenate([np.ones(2), *shares])


@kernel
def _queries(oracle: LabelOracle, tree: Array, bins: int, margin: float, coins: Array) -> float:
    """Make one query for each uniform number in `coins`, and return the posterior's median.

    A label is assumed to be right with probability ½ + `margin`.
    """
    leaves = len(tree) // 2
    for t in range(len(coins) + 1):
        node, wanted, mass = 1, 0.5, 1.0
        while node < leaves:
            left = mass * tree[2 * node]
            node = 2 * node + (wanted > left and tree[2 * node + 1] > 0)
            wanted, mass = wanted - left * (node & 1), mass * tree[node]
        fraction_of_bin = min(wanted / mass, 1.0)
        if t == len(coins):
            break
        edge = node - leaves + (coins[t] < fraction_of_bin)
        tilt = 2 * margin * (2 * oracle.label(edge / bins) - 1)
        # Bins left of the edge gain `tilt`. `factor` is what the subtree below has gained.
        node, factor = leaves + edge, 1 - tilt
        while node > 1 and edge < bins:  # At the last edge, all bins gain alike.
            node_mass = tree[node] * factor
            sibling_mass = tree[node ^ 1] * (1 + (tilt if node & 1 else -tilt))
            factor = node_mass + sibling_mass
            tree[node], tree[node ^ 1] = node_mass / factor, sibling_mass / factor
            node //= 2
    return (node - leaves + fraction_of_bin) / bins
