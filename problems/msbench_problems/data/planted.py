"""The designs of the sparse-recovery and model-averaging literature."""

from typing import Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from msbench import InputError, data
from msbench_problems.data.synthetic import Correlation, correlated_normal
from msbench_problems.dataset import Dataset


@data
def planted(
    rng: np.random.Generator,
    n: PositiveInt = 100,
    p: PositiveInt = 250,
    nonzeros: PositiveInt = 30,
    low: NonNegativeFloat = 1.0,
    high: NonNegativeFloat = 10.0,
    noise: NonNegativeFloat = 1.0,
    group_size: PositiveInt = 1,
    design: Literal["normalized", "unit", "uniform"] = "normalized",
    correlation: Correlation = 0.0,
    standardize: bool = False,
) -> Dataset:
    """A sparse truth, in whole groups, with sizes uniform on [low, high] and random signs."""
    if nonzeros > p or nonzeros % group_size or p % group_size or low > high:
        raise InputError("needs low ≤ high, and nonzeros ≤ p, both multiples of group_size.")
    if design == "uniform":
        X, errors = rng.uniform(-1, 1, (n, p)), np.sqrt(3) * rng.uniform(-1, 1, n)
    else:
        X, errors = correlated_normal(rng, n, p, correlation), rng.standard_normal(n)
        X *= (np.sqrt(n) if design == "normalized" else 1.0) / np.linalg.norm(X, axis=0)
    groups, truth = np.arange(p) // group_size, np.zeros(p)
    active = np.isin(groups, rng.choice(p // group_size, nonzeros // group_size, replace=False))
    truth[active] = rng.uniform(low, high, nonzeros) * rng.choice([-1.0, 1.0], nonzeros)
    y, labels = X @ truth + noise * errors, groups if group_size > 1 else None
    return Dataset(X, y, truth, latent=True, noise=noise, groups=labels).standardized(standardize)


@data
def models(
    rng: np.random.Generator,
    n: PositiveInt = 50,
    p: PositiveInt = 200,
    misfit: NonNegativeFloat = 0.5,
    noise: NonNegativeFloat = 2.0,
) -> Dataset:
    """The fits of p Gaussian models, of which the first is off the truth by `misfit`."""
    X = rng.standard_normal((n, p))
    signal = X[:, 0] + misfit * rng.standard_normal(n)
    return Dataset(X, signal + noise * rng.standard_normal(n), noise=noise, signal=signal)
