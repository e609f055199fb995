"""The lasso (Tibshirani, 1996)."""

from pathlib import Path

from pydantic import NonNegativeFloat

from msbench import Instance, choice, problem
from msbench_problems.assembly import certified, composite, read_weights, with_lam
from msbench_problems.dataset import Dataset
from msbench_problems.losses import Squared
from msbench_problems.penalties import L1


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
    weights: list[NonNegativeFloat] | Path | None = None,
) -> Instance:
    """½‖Xw − y‖² + lam Σ weights[j] |w[j]|."""
    data = data.for_regression()
    per_feature = read_weights(weights, "problem.weights", data.X.shape[1], "features")
    view = composite(data, Squared(), choice(L1), intercept, per_feature)
    return certified(with_lam(view, lam, lam_ratio), data)
