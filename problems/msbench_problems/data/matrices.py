"""Generators with a matrix to estimate."""

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from msbench import data
from msbench_problems.data.synthetic import Correlation, Probability, correlated_normal
from msbench_problems.dataset import Dataset


@data
def uniform(rng: np.random.Generator, q: PositiveInt = 10) -> Dataset:
    """q responses, 2q features and 10q rows, all uniform on [0, 1] (Lu, Monteiro and Yuan)."""
    return Dataset(rng.random((10 * q, 2 * q)), rng.random((10 * q, q)))


@data
def low_rank(
    rng: np.random.Generator,
    n: PositiveInt = 200,
    p: PositiveInt = 40,
    q: PositiveInt = 20,
    rank: PositiveInt = 3,
    noise: NonNegativeFloat = 1.0,
    correlation: Correlation = 0.5,
    standardize: bool = False,
) -> Dataset:
    """Y = XW + E, for a planted W of low rank, and noise that is correlated between responses."""
    X, W = (
        rng.standard_normal((n, p)),
        rng.standard_normal((p, rank)) @ rng.standard_normal((rank, q)),
    )
    W /= np.sqrt(p * rank)
    Y = X @ W + noise * correlated_normal(rng, n, q, correlation)
    return Dataset(X, Y, W, noise=noise).standardized(standardize)


@data
def corrupted(
    rng: np.random.Generator,
    n: PositiveInt = 60,
    p: PositiveInt = 60,
    rank: PositiveInt = 3,
    fraction: Probability = 0.05,
    size: NonNegativeFloat = 10.0,
) -> Dataset:
    """A low-rank X in which a fraction of the entries are off by up to `size`. y is zero."""
    L = rng.standard_normal((n, rank)) @ rng.standard_normal((rank, p))
    S = rng.uniform(-size, size, (n, p)) * (rng.random((n, p)) < fraction)
    return Dataset(L + S, np.zeros(n), signal=L)
