"""The lasso (Tibshirani, 1996)."""

from pydantic import NonNegativeFloat

from msbench import Instance, choice, problem
from msbench_problems.assembly import certified, composite, with_lam
from msbench_problems.dataset import Dataset
from msbench_problems.losses import Squared
from msbench_problems.penalties import L1
from msbench_problems.weights import FeatureWeights, weigh_features


@problem(
    reference="working_set",
    solvers=["working_set", "cd", "fista", "sklearn"],
    exclusive=["lam", "lam_ratio"],
)
def lasso(
    data: Dataset,
    lam: NonNegativeFloat | None = None,
    lam_ratio: NonNegativeFloat | None = 0.1,
    intercept: bool = False,
    weights: FeatureWeights = None,
) -> Instance:
    """½‖Xw − y‖² + lam Σ weights[j] |w[j]|."""
    data, per_feature, excluded = weigh_features(data.for_regression(), weights)
    view = composite(data, Squared(), choice(L1), intercept, per_feature)
    return certified(with_lam(view, lam, lam_ratio), data, excluded)
