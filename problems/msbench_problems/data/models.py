"""Generators for classification and for first-order methods."""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from msbench import data
from msbench_problems.arrays import Array
from msbench_problems.dataset import Dataset


@data
def classes(
    rng: np.random.Generator,
    n: PositiveInt = 500,
    p: PositiveInt = 100,
    k: Annotated[int, Field(ge=2)] = 5,
    features: NonNegativeInt = 10,
    noise: NonNegativeFloat = 0.0,
    n_test: NonNegativeInt = 5000,
    standardize: bool = False,
) -> Dataset:
    """k classes, set by the first `features` Gaussian features. Noise 1 is the softmax model."""
    X, W = rng.standard_normal((n, p)), np.zeros((p, k))
    W[:features] = rng.standard_normal((min(features, p), k))

    def labels(X: Array) -> Array:
        return np.argmax(X @ W + noise * rng.gumbel(size=(len(X), k)), axis=1)

    y, X_test = labels(X), rng.standard_normal((n_test, p))
    test = (X_test, labels(X_test)) if n_test else ()
    return Dataset(X, y, W, *test).standardized(standardize)


@data
def logit(
    rng: np.random.Generator,
    n: PositiveInt = 50_000,
    p: PositiveInt = 78,
    norm: NonNegativeFloat = 1.39,
    row_spread: NonNegativeFloat = 0.0,
) -> Dataset:
    """Labels from the logistic model, on standardised rows of log-normal length."""
    X = rng.standard_normal((n, p)) * np.exp(row_spread * rng.standard_normal((n, 1)))
    X = Dataset(X, np.zeros(n)).standardized().X
    truth = rng.standard_normal(p)
    truth *= norm / np.linalg.norm(truth)
    return Dataset(X, np.where(X @ truth > rng.logistic(size=n), 1.0, -1.0), truth)


@data
def one_factor(
    rng: np.random.Generator,
    n: PositiveInt = 500,
    p: PositiveInt = 100,
    loading: NonNegativeFloat = 0.5,
    noise: NonNegativeFloat = 1.0,
    standardize: bool = False,
) -> Dataset:
    """Features that share one factor and have scales from 0.5 to 1.5, and a dense truth."""
    X = rng.standard_normal((n, p)) + loading * rng.standard_normal((n, 1))
    X *= rng.uniform(0.5, 1.5, p)
    truth = rng.standard_normal(p)
    y = X @ truth + noise * rng.standard_normal(n)
    return Dataset(X, y, truth, latent=True, noise=noise).standardized(standardize)


@data
def deficient(
    rng: np.random.Generator,
    n: PositiveInt = 200,
    p: PositiveInt = 20,
    rank: PositiveInt = 10,
    copies: PositiveInt = 1,
    noise: NonNegativeFloat = 0.5,
) -> Dataset:
    """Unit rows of low rank, each `copies` times over; a standardised linear score plus noise."""
    X = rng.standard_normal((n, rank)) @ rng.standard_normal((rank, p))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    score = X @ rng.standard_normal(p)
    y = (score - score.mean()) / (score.std() or 1.0) + noise * rng.standard_normal(n)
    return Dataset(np.tile(X, (copies, 1)), np.tile(y, copies), latent=True, noise=noise)
