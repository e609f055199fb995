"""Sparse estimation beyond the lasso: concave penalties, groups, and recovery of the support."""

import math
from typing import Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from msbench import Chosen, InputError, Instance, choice, problem
from msbench_problems import arrays
from msbench_problems.assembly import (
    PathLength,
    certified,
    composite,
    instance_of,
    read_groups,
    with_lam,
)
from msbench_problems.concave import CappedL1
from msbench_problems.dataset import Dataset
from msbench_problems.losses import Logistic, Loss, Squared
from msbench_problems.penalties import GroupL1
from msbench_problems.scoring import StationaryScorer
from msbench_problems.views import Recovery

LossName = Literal["squared", "logistic"]
Groups = PositiveInt | list[int] | None


@problem(
    solvers=["multistage", "working_set", "cd"], exclusive=["lam", "lam_ratio"], rank="near_best"
)
def nonconvex(
    data: Dataset,
    penalty: Chosen = choice(CappedL1),
    loss: LossName = "squared",
    lam: NonNegativeFloat | None = None,
    lam_ratio: NonNegativeFloat | None = 0.1,
    intercept: bool = False,
    path: PathLength = None,
) -> Instance:
    """½‖Xw − y‖², or the logistic loss, + lam Σ g(|w[j]|) for a concave g."""
    data, chosen = _for_loss(data, loss)
    view = with_lam(composite(data, chosen, penalty, intercept), lam, lam_ratio)
    return instance_of(view, StationaryScorer(view, data), path)


@problem(
    reference=["auto", "block_cd"], solvers=["block_cd", "fista"], exclusive=["lam", "lam_ratio"]
)
def group_lasso(
    data: Dataset,
    groups: Groups = None,
    lam: NonNegativeFloat | None = None,
    lam_ratio: NonNegativeFloat | None = 0.1,
    intercept: bool = False,
    path: PathLength = None,
) -> Instance:
    """½‖Xw − y‖² + lam Σ ‖w[G]‖. `groups` is a size or a label for each feature."""
    data = data.for_regression()
    labels = read_groups(5 if groups is None and data.groups is None else groups, data)
    view = composite(data, Squared(), choice(GroupL1), intercept, groups=labels)
    return certified(with_lam(view, lam, lam_ratio), data, path=path)


@problem(
    solvers=["multistage", "working_set", "omp", "foba"],
    exclusive=["lam", "lam_ratio", "lam_noise"],
    rank="recovery",
)
def recovery(
    data: Dataset,
    penalty: Chosen = choice(CappedL1),
    loss: LossName = "squared",
    lam: NonNegativeFloat | None = None,
    lam_ratio: NonNegativeFloat | None = None,
    lam_noise: NonNegativeFloat | None = 2.0,
    noise: NonNegativeFloat | None = None,
    groups: Groups = None,
    intercept: bool = False,
) -> Instance:
    """Find the planted support, by a relaxation or greedily. lam = lam_noise · noise ·
    (typical column norm) · √(log p)."""
    if data.w_true is None:
        raise InputError("recovery needs data with a planted truth, w_true.")
    data, chosen = _for_loss(data, loss)
    # The logistic loss's derivative at the truth has a deviation of at most a half.
    if noise is None:
        noise = 0.5 if chosen.classifies else data.noise
    if noise is None:
        raise InputError("this data does not say how noisy it is. Give problem.noise.")
    if lam is None and lam_ratio is None and lam_noise is not None:
        squares = arrays.squared_norms(data.X, axis=1)
        lam = lam_noise * noise * math.sqrt(squares.mean() * math.log(len(squares)))
    labels = read_groups(groups, data)
    base = composite(data, chosen, penalty, intercept, groups=labels)
    labels = np.arange(data.X.shape[1]) if labels is None else labels
    view = with_lam(Recovery(**vars(base), noise=noise, groups=labels), lam, lam_ratio)
    return Instance(view, StationaryScorer(view, data))


def _for_loss(data: Dataset, loss: LossName) -> tuple[Dataset, Loss]:
    if loss == "logistic":
        return data.for_two_classes(), Logistic()
    return data.for_regression(), Squared()
