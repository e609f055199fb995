"""Put a data set, a loss and a penalty together into an instance."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from msbench import InputError, Instance
from msbench_problems import arrays
from msbench_problems.arrays import Array
from msbench_problems.composite import Composite
from msbench_problems.dataset import Dataset
from msbench_problems.losses import Loss
from msbench_problems.null_model import null_gradient
from msbench_problems.penalties import Penalty
from msbench_problems.scoring import CertifiedScorer


def composite(
    data: Dataset,
    loss: Loss,
    penalty: Callable[[Array], Penalty],
    intercept: bool,
    weights: Array | None = None,
) -> Composite:
    """The view with lam = 1. `penalty` makes the penalty from the features' weights."""
    weights = np.ones(data.X.shape[1]) if weights is None else weights
    X = arrays.with_ones(data.X) if intercept else data.X
    weights = np.append(weights, 0.0) if intercept else weights
    return Composite(X, data.y, loss, penalty(weights), 1.0, intercept)


def with_lam(problem: Composite, lam: float | None, lam_ratio: float | None) -> Composite:
    """Set lam, or its fraction of the least lam at which the null model is optimal."""
    if lam is None:
        if lam_ratio is None:
            raise InputError("give problem.lam or problem.lam_ratio.")
        lam = lam_ratio * problem.penalty.gauge(null_gradient(problem))
    return replace(problem, lam=float(lam))


def certified(problem: Composite, data: Dataset) -> Instance:
    return Instance(problem, CertifiedScorer(problem, data))


def read_weights(given: list[float] | Path | None, key: str, count: int, what: str) -> Array:
    """Weights from a list, or from a text file with one on each line. None means all ones."""
    if given is None:
        return np.ones(count)
    try:
        if isinstance(given, Path):
            weights = np.loadtxt(given, ndmin=1, encoding="utf-8-sig")
        else:
            weights = np.array(given)
    except ValueError as error:
        raise InputError(f"{key}: {given} should hold one number a line: {error}") from None
    if weights.shape != (count,):
        raise InputError(f"{key} has {weights.size} values, but the data has {count} {what}.")
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise InputError(f"{key} must be finite and not negative.")
    return weights.astype(np.float64)
