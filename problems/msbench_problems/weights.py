"""Weights for features and samples, as a config gives them."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import BeforeValidator, NonNegativeFloat

from msbench import InputError
from msbench_problems import arrays
from msbench_problems.arrays import Array
from msbench_problems.dataset import Dataset

#: Infinity is kept as text, because JSON has no such number.
_Infinite = Annotated[Literal["inf"], BeforeValidator(lambda v: "inf" if v == math.inf else v)]
FeatureWeights = list[NonNegativeFloat | _Infinite] | Path | None
SampleWeights = list[NonNegativeFloat] | Path | None


class WeightedFeatures(NamedTuple):
    """A data set with finite weights for its features."""

    data: Dataset
    weights: Array
    #: The features whose weight was infinite, and whose coefficients must therefore be zero.
    excluded: Array


def weigh_features(data: Dataset, given: FeatureWeights) -> WeightedFeatures:
    """Read `problem.weights`. An infinite weight becomes a column of zeros with weight 1.

    The optimum is the same, and no solver meets the NaN of infinity times zero.
    """
    weights = _read(given, "problem.weights", data.X.shape[1], "features")
    infinite = np.isinf(weights)
    if infinite.any():
        data = replace(data, X=arrays.scaled(data.X, np.where(infinite, 0.0, 1.0), axis=1))
    return WeightedFeatures(data, np.where(infinite, 1.0, weights), np.flatnonzero(infinite))


def read_sample_weights(data: Dataset, given: SampleWeights) -> Array:
    """Read `problem.sample_weights`."""
    weights = _read(given, "problem.sample_weights", len(data.y), "rows")
    if np.isinf(weights).any():
        raise InputError("problem.sample_weights must be finite.")
    return weights


def _read(given: FeatureWeights | SampleWeights, key: str, count: int, what: str) -> Array:
    """Weights from a list, or from a text file with one on each line. None means all ones."""
    if given is None:
        return np.ones(count)
    try:
        if isinstance(given, Path):
            weights = np.loadtxt(given, ndmin=1, encoding="utf-8-sig")
        else:
            weights = np.array([float(weight) for weight in given])
    except ValueError as error:
        raise InputError(f"{key}: {given} should hold one number a line: {error}") from None
    if weights.shape != (count,):
        raise InputError(f"{key} has {weights.size} values, but the data has {count} {what}.")
    if not np.all(weights >= 0):
        raise InputError(f"{key} must not be negative or NaN.")
    return weights
