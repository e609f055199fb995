"""glmnet (Friedman, Hastie and Tibshirani, 2010), in R. Its losses are means."""

from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from msbench import Unsupported, solver
from msbench_problems import Composite, CompositePath, arrays
from msbench_problems.losses import Logistic, Poisson, Squared
from msbench_problems.multiclass import Softmax
from msbench_problems.penalties import GroupL1, l1_share
from msbench_solvers.peers import wrapping

#: From cold or along a short path, and for squares also with its covariance updates.
Method = Literal["best", "cold", "path", "gram", "gram-path"]
_FAMILIES = {Squared: "gaussian", Logistic: "binomial", Poisson: "poisson", Softmax: "multinomial"}


def _methods(problem: Composite) -> list[str]:
    if not problem.intercept:  # This takes a pass over the data, so it is done here, off the clock.
        low, high = (arrays.dense(ends).ravel() for ends in (problem.X.min(0), problem.X.max(0)))
        if np.any((low == high) & (high != 0)):
            raise Unsupported("leaves constant columns out. Use problem.intercept=true for one")
    methods = ["cold"]
    if isinstance(problem.loss, Squared) and problem.X.shape[1] <= wrapping.LARGEST_GRAM:
        methods.append("gram")
    return wrapping.with_paths(methods, problem)


@solver(
    restart="tol",
    layout="columns features compact",
    best_of=("method", _methods),
    requires="r:glmnet",
    program="glmnet.R",
)
def glmnet(
    problem: Composite | CompositePath, method: Method = "best", tol: float = 1e-7
) -> dict[str, Any]:
    """glmnet: squares, logistic, Poisson and softmax, with an elastic net; softmax with groups."""
    family, weights = _FAMILIES.get(type(problem.loss)), wrapping.feature_weights(problem)
    is_grouped = isinstance(problem.penalty, GroupL1) and family == "multinomial"
    l1_ratio = 1.0 if is_grouped else l1_share(problem.penalty)
    if not family or l1_ratio is None:
        raise wrapping.no_estimator(problem)
    if family != "multinomial":
        problem.require_one_target()
    if not weights.any():
        raise Unsupported("needs a penalty on some feature")
    X = problem.features
    if X.shape[1] == 1:  # It refuses one feature.
        X = sp.hstack([X, 0 * X], "csc") if sp.issparse(X) else np.c_[X, 0 * X]
        weights = np.repeat(weights, 2)
    lams = wrapping.lams_for(method, problem)
    return {
        "X": X,
        "y": problem.y,
        # It scales the weights to a mean of 1.
        "lambda": lams * weights.mean() / len(problem.y),
        "weights": weights,
        "alpha": l1_ratio,
        "family": family,
        "updates": "covariance" if method.startswith("gram") else "naive",
        "grouping": "grouped" if is_grouped else "ungrouped",
        "intercept": problem.intercept,
        "features": problem.features.shape[1],
        "whole": isinstance(problem, CompositePath),
        "tol": tol,
    }
