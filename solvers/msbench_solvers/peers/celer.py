"""celer (Massias, Gramfort and Salmon, 2018)."""

from typing import Any, Literal

import numpy as np

from msbench import Unsupported, solver
from msbench_problems import Composite, CompositePath
from msbench_problems.arrays import Array
from msbench_problems.losses import Logistic, Squared
from msbench_problems.penalties import L1, ElasticNet, GroupL1
from msbench_solvers.peers import wrapping


def _methods(problem: Composite) -> list[str]:
    return ["newton", "cd"] if isinstance(problem.loss, Logistic) else ["cd"]


@solver(restart="tol", layout="columns features compact", best_of=("method", _methods))
def celer(
    problem: Composite | CompositePath,
    method: Literal["best", "cd", "newton"] = "best",
    tol: float = 1e-4,
) -> Array:
    """celer: lasso, elastic net, group lasso and L1 logistic, which alone has a Newton method."""
    problem.require_one_target()
    with wrapping.needs("celer"):
        import celer

    estimator = _estimator(celer, problem, method).set_params(
        tol=tol, fit_intercept=problem.intercept, max_iter=1000
    )
    with wrapping.quietly(), wrapping.unchecked():
        if isinstance(problem, CompositePath):
            return _path(problem, estimator)
        estimator.fit(problem.features, problem.y)
    return wrapping.coefficients(
        problem, estimator.coef_, problem.intercept and estimator.intercept_
    )


def _path(problem: CompositePath, estimator: Any) -> Array:
    if isinstance(problem.loss, Logistic):
        return estimator.path(problem.features, problem.y, 1 / problem.lams, estimator.solver)[0].T
    alphas = problem.lams / len(problem.y)
    return wrapping.centred_path(
        problem, lambda X, y, **more: estimator.path(X, y, alphas, **more)[1]
    )


def _estimator(celer: Any, problem: Composite, method: str) -> Any:
    # Its squared losses are means, and its logistic loss is C times the sum.
    alpha, weights = problem.lam / len(problem.y), wrapping.feature_weights(problem)
    if not np.all(problem.lam * weights > 0):
        raise Unsupported("needs a positive penalty on every feature")
    match problem.loss, problem.penalty:
        case Squared(), L1():
            return celer.Lasso(alpha, weights=weights)
        case Squared(), ElasticNet(l1_ratio=l1_ratio) if l1_ratio > 0:
            wrapping.require_equal_weights(problem)
            return celer.ElasticNet(alpha, l1_ratio)
        case Squared(), GroupL1(groups=groups):
            return celer.GroupLasso(wrapping.group_members(problem, groups), alpha)
        case Logistic(), L1():
            wrapping.require_plain_penalty(problem)
            name = "celer" if method == "cd" else "celer-pn"
            return celer.LogisticRegression(C=1 / problem.lam, solver=name)
    raise wrapping.no_estimator(problem)
