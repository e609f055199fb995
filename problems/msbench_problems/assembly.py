"""Put a data set, a loss and a penalty together into an instance."""

import math
from dataclasses import replace
from typing import Annotated, TypeVar

import numpy as np
from pydantic import Field

from msbench import Chosen, InputError, Instance, PathScorer
from msbench_problems import arrays
from msbench_problems.arrays import Array
from msbench_problems.composite import Composite, CompositePath
from msbench_problems.concave import Concave
from msbench_problems.dataset import Dataset
from msbench_problems.losses import Loss
from msbench_problems.null_model import null_gradient
from msbench_problems.penalties import L2, Zero
from msbench_problems.scoring import CertifiedPathScorer, CertifiedScorer, ModelScorer

C = TypeVar("C", bound=Composite)
#: The key `problem.path`: how many values of lam there are, or None for one problem.
PathLength = Annotated[int, Field(ge=1, le=10_000)] | None
#: A path's answer is dense, and this many coefficients take 0.8 GB.
_MOST_PATH_ENTRIES = 100_000_000


def composite(
    data: Dataset,
    loss: Loss,
    penalty: Chosen,
    intercept: bool,
    weights: Array | None = None,
    groups: Array | None = None,
) -> Composite:
    """The view with lam = 1. By default each feature has weight 1, and is a group of its own."""
    X, p = data.X, data.X.shape[1]
    weights = np.ones(p) if weights is None else weights
    groups = np.arange(p) if groups is None else groups
    if intercept:
        weights, groups = np.append(weights, 0.0), np.append(groups, groups.max() + 1)
    part = penalty(weights=weights, groups=groups, t=1.0)
    if intercept:  # The copy is made in the layout that most of its solvers want.
        by_columns = data.y.ndim == 1 and not isinstance(part, L2)
        X = arrays.with_ones(X, "columns" if by_columns else "rows")
    return Composite(X, data.y, loss, part, 1.0, intercept)


def with_lam(problem: C, lam: float | None, lam_ratio: float | None) -> C:
    """Set lam, or its fraction of the least lam at which the null model is optimal."""
    penalty = problem.penalty
    if isinstance(penalty, Zero):
        lam = 0.0
    if lam is None:
        if lam_ratio is None:
            raise InputError("give problem.lam or problem.lam_ratio.")
        lam = lam_ratio * _largest_lam(problem, "problem.lam_ratio", " Give problem.lam.")
    if isinstance(penalty, Concave):
        penalty = replace(penalty, t=lam / len(problem.y) or 1.0)
    return replace(problem, lam=float(lam), penalty=penalty)


def _largest_lam(problem: Composite, key: str, advice: str = "") -> float:
    penalty = problem.penalty
    if penalty.largest_lam(np.ones(problem.shape)) == 0 and penalty.weights.any():
        raise InputError(f"{key} applies to sparse penalties.{advice}")
    return penalty.largest_lam(null_gradient(problem))


def instance_of(problem: Composite, scorer: ModelScorer, path: int | None) -> Instance:
    """Make the instance of a problem, or of a path with this many points that ends in it."""
    if path is None:
        return Instance(problem, scorer)
    if (entries := path * math.prod(problem.shape)) > _MOST_PATH_ENTRIES:
        raise InputError(
            f"a path of {path:,} points has {entries:,} coefficients, but the limit is "
            f"{_MOST_PATH_ENTRIES:,}. Lower problem.path."
        )
    largest = _largest_lam(problem, "problem.path")
    if not 0 < problem.lam <= largest:
        raise InputError(
            f"a path falls in equal ratios from lam_max, which is {largest:g} here, so it cannot "
            f"end at lam = {problem.lam:g}."
        )
    ratios = np.geomspace(1.0, largest / problem.lam, path)[::-1].copy()
    points = [scorer.at_ratio(float(ratio)) for ratio in ratios]
    kind = CertifiedPathScorer if isinstance(scorer, CertifiedScorer) else PathScorer
    return Instance(CompositePath(**vars(problem), ratios=ratios), kind(points))


def certified(
    problem: Composite, data: Dataset, excluded: Array | None = None, path: int | None = None
) -> Instance:
    """Make the instance of a convex problem, with a scorer that certifies lower bounds."""
    if not problem.penalty.convex:
        raise InputError("this problem takes a convex penalty. See problem=nonconvex.")
    return instance_of(problem, CertifiedScorer(problem, data, excluded), path)


def read_groups(given: int | list[int] | None, data: Dataset) -> Array | None:
    """Each feature's group, from a size for runs of features, a list of labels, or the data."""
    p = data.X.shape[1]
    labels = np.arange(p) // given if isinstance(given, int) else given or data.groups
    if labels is not None and len(labels) != p:
        raise InputError(f"problem.groups has {len(labels)} labels, but there are {p} features.")
    return None if labels is None else np.unique(labels, return_inverse=True)[1]
