"""skglm (Bertrand, Klopfenstein, Bannier, Gidel and Massias, 2022). Its losses are means."""

from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from msbench import Unsupported, solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_problems.concave import MCP, SCAD
from msbench_problems.losses import Hinge, Logistic, Squared
from msbench_problems.penalties import L1, L2, GroupL1
from msbench_solvers.peers import wrapping

_LIMITS = {"max_iter": 100_000, "max_epochs": 100_000}


def _layout(problem: Composite) -> str:
    return "rows features" if isinstance(problem.loss, Hinge) else "columns features"


def _methods(problem: Composite) -> list[str]:
    if isinstance(problem.loss, Logistic):
        return ["newton", "cd"]
    is_plain_lasso = isinstance(problem.penalty, L1) and np.all(problem.penalty.weights == 1)
    return ["cd", "gram"] if is_plain_lasso and wrapping.suits_gram(problem) else ["cd"]


@solver(restart="tol", layout=_layout, best_of=("method", _methods))
def skglm(
    problem: Composite, method: Literal["best", "cd", "gram", "newton"] = "best", tol: float = 1e-4
) -> Array:
    """skglm: lasso, group lasso, MCP, SCAD, L1 logistic and the SVM."""
    if method not in _methods(problem):
        raise Unsupported(f"its method {method} does not take this problem")
    problem.require_one_target()
    with wrapping.needs("skglm"):
        import skglm

    if method == "gram":  # No estimator takes this solver.
        penalty = skglm.penalties.L1(problem.lam / len(problem.y))
        gram = skglm.solvers.GramCD(wrapping.UNLIMITED, tol=tol, fit_intercept=False)
        return gram.solve(problem.features, problem.y, None, penalty)[0]
    estimator = _estimator(
        skglm, problem, method, {"tol": tol, "fit_intercept": problem.intercept} | _LIMITS
    )
    with wrapping.quietly(), wrapping.unchecked():
        estimator.fit(problem.features, problem.y)
    return wrapping.coefficients(problem, estimator.coef_, estimator.intercept_)


def _estimator(skglm: Any, problem: Composite, method: str, options: dict[str, Any]) -> Any:
    alpha, weights = problem.lam / len(problem.y), wrapping.feature_weights(problem)
    if isinstance(problem.loss, Squared) and isinstance(problem.penalty, L1) and any(weights != 1):
        return skglm.WeightedLasso(alpha, weights, **options)
    wrapping.require_equal_weights(problem)
    match problem.loss, problem.penalty:
        case Squared(), L1():
            return skglm.Lasso(alpha, **options)
        case Squared(), MCP(gamma=gamma):
            return skglm.MCPRegression(alpha, gamma, **options)
        case Squared(), SCAD(gamma=gamma):
            parts = skglm.datafits.Quadratic(), skglm.penalties.SCAD(alpha, gamma)
            return skglm.GeneralizedLinearEstimator(*parts, skglm.solvers.AndersonCD(**options))
        case Squared(), GroupL1(groups=groups):
            if sp.issparse(problem.X):
                raise Unsupported("its group lasso estimates step sizes at random on sparse data")
            return skglm.GroupLasso(wrapping.group_members(problem, groups), alpha, **options)
        case Logistic(), L1() if method == "cd":
            parts = skglm.datafits.Logistic(), skglm.penalties.L1(alpha)
            return skglm.GeneralizedLinearEstimator(*parts, skglm.solvers.AndersonCD(**options))
        case Logistic(), L1():
            return skglm.SparseLogisticRegression(alpha, **options | {"max_epochs": 1000})
        case Hinge(C=C), L2():
            wrapping.require_plain_penalty(problem)
            return skglm.LinearSVC(C / problem.lam, **options)
    raise wrapping.no_estimator(problem)
