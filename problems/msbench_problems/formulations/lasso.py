"""The lasso (Tibshirani, 1996) and the elastic net (Zou and Hastie, 2005)."""

from pydantic import NonNegativeFloat

from msbench import Instance, choice, problem
from msbench_problems.assembly import PathLength, certified, composite, with_lam
from msbench_problems.dataset import Dataset
from msbench_problems.losses import Squared
from msbench_problems.penalties import L1, ElasticNet, L1Ratio
from msbench_problems.weights import FeatureWeights, weigh_features


@problem(
    reference=["working_set", "auto"],
    solvers=["working_set", "cd", "fista", "sklearn"],
    exclusive=["lam", "lam_ratio"],
)
def lasso(
    data: Dataset,
    lam: NonNegativeFloat | None = None,
    lam_ratio: NonNegativeFloat | None = 0.1,
    intercept: bool = False,
    weights: FeatureWeights = None,
    path: PathLength = None,
) -> Instance:
    """½‖Xw − y‖² + lam Σ weights[j] |w[j]|."""
    data, per_feature, excluded = weigh_features(data.for_regression(), weights)
    view = composite(data, Squared(), choice(L1), intercept, per_feature)
    return certified(with_lam(view, lam, lam_ratio), data, excluded, path)


@problem(
    reference=["working_set", "auto"],
    solvers=["working_set", "cd", "fista", "sklearn"],
    exclusive=["lam", "lam_ratio"],
)
def elastic_net(
    data: Dataset,
    l1_ratio: L1Ratio = 0.5,
    lam: NonNegativeFloat | None = None,
    lam_ratio: NonNegativeFloat | None = 0.1,
    intercept: bool = False,
    weights: FeatureWeights = None,
    path: PathLength = None,
) -> Instance:
    """½‖Xw − y‖² + lam Σ weights[j] (l1_ratio |w[j]| + (1 − l1_ratio) w[j]² / 2)."""
    data, per_feature, excluded = weigh_features(data.for_regression(), weights)
    penalty = choice(ElasticNet, l1_ratio=float(l1_ratio))
    view = composite(data, Squared(), penalty, intercept, per_feature)
    return certified(with_lam(view, lam, lam_ratio), data, excluded, path)
