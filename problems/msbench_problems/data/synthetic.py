"""Random designs with a planted linear model."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
import scipy.sparse as sp
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from msbench import InputError, data
from msbench_problems import arrays
from msbench_problems.arrays import Matrix
from msbench_problems.dataset import Dataset

Probability = Annotated[float, Field(ge=0, le=1)]
Correlation = Annotated[float, Field(gt=-1, lt=1)]


@data
def gaussian(
    rng: np.random.Generator,
    n: PositiveInt = 200,
    p: PositiveInt = 500,
    correlation: Correlation = 0.0,
    nonzeros: NonNegativeInt | None = None,
    noise: NonNegativeFloat = 0.3,
    flip: Probability = 0.0,
    n_test: NonNegativeInt = 0,
    unit_rows: bool = False,
    standardize: bool = False,
) -> Dataset:
    """Dense Gaussian features; columns j and k have correlation `correlation`^|j − k|."""

    def design(rng: np.random.Generator, rows: int) -> Matrix:
        X = correlated_normal(rng, rows, p, correlation)
        return _with_unit_rows(X) if unit_rows else X

    return _planted(rng, design, (n, n_test, p), nonzeros, noise, flip).standardized(standardize)


@data
def sparse_text(
    rng: np.random.Generator,
    n: PositiveInt = 2000,
    p: PositiveInt = 5000,
    words: PositiveFloat = 85.0,
    nonzeros: NonNegativeInt | None = None,
    noise: NonNegativeFloat = 0.3,
    flip: Probability = 0.0,
    n_test: NonNegativeInt = 0,
    standardize: bool = False,
) -> Dataset:
    """Sparse tf-idf rows of unit length: about `words` draws each from a Zipf vocabulary."""
    frequency = rng.permutation(1 / (np.arange(p) + 3.0))
    frequency /= frequency.sum()
    rarity = np.log1p(1 / -np.expm1(-words * frequency))

    def design(rng: np.random.Generator, rows: int) -> Matrix:
        documents = np.repeat(np.arange(rows), rng.poisson(words, rows))
        terms = rng.choice(p, len(documents), p=frequency)
        X = sp.csr_array((np.ones(len(terms)), (documents, terms)), shape=(rows, p))
        X.data = (1 + np.log(X.data)) * rarity[X.indices] * rng.uniform(0.5, 1.5, X.nnz)
        return _with_unit_rows(X)

    return _planted(rng, design, (n, n_test, p), nonzeros, noise, flip).standardized(standardize)


def correlated_normal(rng: np.random.Generator, n: int, p: int, correlation: float) -> Matrix:
    """Rows that are stationary AR(1) sequences of unit variance."""
    columns = rng.standard_normal((p, n))
    for j in range(1, p if correlation else 0):
        columns[j] = correlation * columns[j - 1] + np.sqrt(1 - correlation**2) * columns[j]
    return columns.T


def _with_unit_rows(X: Matrix) -> Matrix:
    norms = np.sqrt(arrays.squared_norms(X, axis=0))
    arrays.scale(X, 1 / np.where(norms > 0, norms, 1.0), axis=0)
    return X


def _planted(
    rng: np.random.Generator,
    design: Callable[[np.random.Generator, int], Matrix],
    sizes: tuple[int, int, int],
    nonzeros: int | None,
    noise: float,
    flip: float,
) -> Dataset:
    """y = Xw + noise, whose deviation is `noise` times the signal's; `flip` negates some of y."""
    n, n_test, p = sizes
    nonzeros = max(1, min(n, p) // 10) if nonzeros is None else nonzeros
    if nonzeros > p:
        raise InputError(f"data.nonzeros={nonzeros} is more than the {p} features.")
    truth = np.zeros(p)
    truth[rng.choice(p, nonzeros, replace=False)] = rng.standard_normal(nonzeros)
    X = design(rng, n)
    deviation = noise * (np.sqrt(np.mean((X @ truth) ** 2)) or 1.0)

    def observe(X: Matrix) -> Matrix:
        y = X @ truth + deviation * rng.standard_normal(X.shape[0])
        return np.where(rng.random(len(y)) < flip, -y, y)

    y = observe(X)
    X_test = design(rng, n_test) if n_test else None
    return Dataset(X, y, truth, X_test, observe(X_test) if n_test else None, True, deviation)
