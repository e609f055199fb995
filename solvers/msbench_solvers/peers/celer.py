"""celer (Massias, Gramfort and Salmon, 2018)."""

import warnings
from typing import Any

import numpy as np

from msbench import Unsupported, solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_problems.losses import Logistic, Squared
from msbench_problems.penalties import L1, GroupL1
from msbench_solvers.peers import wrapping


@solver(restart="tol", layout="columns")
def celer(problem: Composite, tol: float = 1e-4) -> Array:
    """celer: lasso, group lasso and L1 logistic."""
    problem.require_one_target()
    with wrapping.needs("celer"):
        import celer

    estimator = _estimator(celer, problem).set_params(
        tol=tol, fit_intercept=problem.intercept, max_iter=1000
    )
    with warnings.catch_warnings(action="ignore"):
        estimator.fit(wrapping.features(problem), problem.y)
    return wrapping.coefficients(
        problem, estimator.coef_, problem.intercept and estimator.intercept_
    )


def _estimator(celer: Any, problem: Composite) -> Any:
    # Its squared losses are means, and its logistic loss is C times the sum.
    alpha, weights = problem.lam / len(problem.y), wrapping.feature_weights(problem)
    if not np.all(problem.lam * weights > 0):
        raise Unsupported("needs a positive penalty on every feature")
    match problem.loss, problem.penalty:
        case Squared(), L1():
            return celer.Lasso(alpha, weights=weights)
        case Squared(), GroupL1(groups=groups):
            return celer.GroupLasso(wrapping.group_members(problem, groups), alpha)
        case Logistic(), L1():
            wrapping.require_plain_penalty(problem)
            return celer.LogisticRegression(C=1 / problem.lam)
    raise wrapping.no_estimator(problem)
