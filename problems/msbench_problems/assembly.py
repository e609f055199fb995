"""Put a data set, a loss and a penalty together into an instance."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from msbench import Chosen, InputError, Instance
from msbench_problems import arrays
from msbench_problems.arrays import Array
from msbench_problems.composite import Composite
from msbench_problems.concave import Concave
from msbench_problems.dataset import Dataset
from msbench_problems.losses import Loss
from msbench_problems.null_model import null_gradient
from msbench_problems.penalties import L1, Zero
from msbench_problems.scoring import CertifiedScorer

C = TypeVar("C", bound=Composite)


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
        X, weights = arrays.with_ones(X), np.append(weights, 0.0)
        groups = np.append(groups, groups.max() + 1)
    part = penalty(weights=weights, groups=groups, t=1.0)
    return Composite(X, data.y, loss, part, 1.0, intercept)


def with_lam(problem: C, lam: float | None, lam_ratio: float | None) -> C:
    """Set lam, or its fraction of the least lam at which the null model is optimal."""
    penalty = problem.penalty
    if isinstance(penalty, Zero):
        lam = 0.0
    if lam is None:
        if lam_ratio is None:
            raise InputError("give problem.lam or problem.lam_ratio.")
        norm = penalty if penalty.convex else L1(penalty.weights)
        if norm.gauge(np.ones(problem.shape)) == 0 and penalty.weights.any():
            raise InputError("problem.lam_ratio applies to sparse penalties. Give problem.lam.")
        lam = lam_ratio * norm.gauge(null_gradient(problem))
    if isinstance(penalty, Concave):
        penalty = replace(penalty, t=lam / len(problem.y) or 1.0)
    return replace(problem, lam=float(lam), penalty=penalty)


def certified(problem: Composite, data: Dataset, excluded: Array | None = None) -> Instance:
    """Make the instance of a convex problem, with a scorer that certifies lower bounds."""
    if not problem.penalty.convex:
        raise InputError("this problem takes a convex penalty. See problem=nonconvex.")
    return Instance(problem, CertifiedScorer(problem, data, excluded))


def read_groups(given: int | list[int] | None, data: Dataset) -> Array | None:
    """Each feature's group, from a size for runs of features, a list of labels, or the data."""
    p = data.X.shape[1]
    labels = np.arange(p) // given if isinstance(given, int) else given or data.groups
    if labels is not None and len(labels) != p:
        raise InputError(f"problem.groups has {len(labels)} labels, but there are {p} features.")
    return None if labels is None else np.unique(labels, return_inverse=True)[1]
