"""celer (Massias, Gramfort and Salmon, 2018)."""

import warnings
from typing import Any

import numpy as np

from msbench import Unsupported, solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_problems.losses import Logistic, Squared
from msbench_problems.penalties import L1, GroupL1
from msbench_solvers.peers import _shared


@solver(restart="tol", layout="columns")
def celer(problem: Composite, tol: float = 1e-4) -> Array:
    """celer: lasso, group lasso and L1 logistic."""
    problem.require_one_target()
    with _shared.needs("celer"):
        import celer

    estimator = _estimator(celer, problem).set_params(
        tol=tol, fit_intercept=problem.intercept, max_iter=1000
    )
    with warnings.catch_warnings(action="ignore"):
        estimator.fit(_shared.features(problem), problem.y)
    return _shared.coefficients(
        problem, estimator.coef_, problem.intercept and estimator.intercept_
    )


def _estimator(celer: Any, problem: Composite) -> Any:
    # Its squared losses are means, and its logistic loss is C times the sum.
    alpha, weights = problem.lam / len(problem.y), _shared.feature_weights(problem)
    if not np.all(problem.lam * weights > 0):
        raise Unsupported("needs a positive penalty on every feature")
    match problem.loss, problem.penalty:
        case Squared(), L1():
            return celer.Lasso(alpha, weights=weights)
        case Squared(), GroupL1(groups=groups):
            return celer.GroupLasso(_shared.group_members(problem, groups), alpha)
        case Logistic(), L1():
            _shared.require_plain_penalty(problem)
            return celer.LogisticRegression(C=1 / problem.lam)
    raise _shared.no_estimator(problem)
