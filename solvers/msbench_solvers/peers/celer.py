"""celer (Massias, Gramfort and Salmon, 2018)."""

from typing import Any, Literal

import numpy as np

from msbench import Unsupported, solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_problems.losses import Logistic, Squared
from msbench_problems.penalties import L1, GroupL1
from msbench_solvers.peers import wrapping


def _methods(problem: Composite) -> list[str]:
    return ["newton", "cd"] if isinstance(problem.loss, Logistic) else ["cd"]


@solver(restart="tol", layout="columns features", best_of=("method", _methods))
def celer(
    problem: Composite, method: Literal["best", "cd", "newton"] = "best", tol: float = 1e-4
) -> Array:
    """celer: lasso, group lasso and L1 logistic. Only the last has a proximal Newton method."""
    problem.require_one_target()
    with wrapping.needs("celer"):
        import celer

    estimator = _estimator(celer, problem, method).set_params(
        tol=tol, fit_intercept=problem.intercept, max_iter=1000
    )
    with wrapping.quietly(), wrapping.unchecked():
        estimator.fit(problem.features, problem.y)
    return wrapping.coefficients(
        problem, estimator.coef_, problem.intercept and estimator.intercept_
    )


def _estimator(celer: Any, problem: Composite, method: str) -> Any:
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
            name = "celer" if method == "cd" else "celer-pn"
            return celer.LogisticRegression(C=1 / problem.lam, solver=name)
    raise wrapping.no_estimator(problem)
