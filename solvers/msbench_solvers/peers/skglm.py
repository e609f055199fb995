"""skglm (Bertrand, Klopfenstein, Bannier, Gidel and Massias, 2022). Its losses are means."""

from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from msbench import Unsupported, solver
from msbench_problems import Composite, CompositePath
from msbench_problems.arrays import Array
from msbench_problems.concave import MCP, SCAD
from msbench_problems.losses import Hinge, Logistic, Squared
from msbench_problems.penalties import L1, L2, ElasticNet, GroupL1, l1_share
from msbench_solvers.peers import wrapping

_LIMITS = {"max_iter": 100_000, "max_epochs": 100_000}


def _layout(problem: Composite, method: str) -> str:
    needs_dense = method == "gram" or isinstance(problem.penalty, GroupL1)
    order = "rows" if isinstance(problem.loss, Hinge) else "columns"
    return wrapping.layout(order, problem, needs_dense)


def _methods(problem: Composite) -> list[str]:
    if isinstance(problem.loss, Logistic):
        return ["newton", "cd"]
    is_plain_lasso = isinstance(problem.penalty, L1) and np.all(problem.penalty.weights == 1)
    has_gram = wrapping.suits_gram(problem) and not isinstance(problem, CompositePath)
    return ["cd", "gram"] if is_plain_lasso and has_gram else ["cd"]


@solver(restart="tol", layout=_layout, best_of=("method", _methods))
def skglm(
    problem: Composite | CompositePath,
    method: Literal["best", "cd", "gram", "newton"] = "best",
    tol: float = 1e-4,
) -> Array:
    """skglm: lasso, elastic net, group lasso, MCP, SCAD, sparse logistic and the SVM."""
    if method not in _methods(problem):
        raise Unsupported(f"its method {method} does not take this problem")
    problem.require_one_target()
    with wrapping.needs("skglm"):
        import skglm

    if method == "gram":  # No estimator takes this solver.
        penalty = skglm.penalties.L1(problem.lam / len(problem.y))
        gram = skglm.solvers.GramCD(wrapping.UNLIMITED, tol=tol, fit_intercept=False)
        return gram.solve(problem.features, problem.y, None, penalty)[0]
    options = {"tol": tol, "fit_intercept": problem.intercept} | _LIMITS
    estimator = _estimator(skglm, problem, method, options)
    with wrapping.quietly(), wrapping.unchecked():
        if isinstance(problem, CompositePath) and hasattr(estimator, "path"):
            return estimator.path(problem.features, problem.y, problem.lams / len(problem.y))[1].T
        if isinstance(problem, CompositePath):
            warm = options | {"warm_start": True}
            return wrapping.refitted_path(problem, lambda at: _estimator(skglm, at, method, warm))
        estimator.fit(problem.features, problem.y)
    return wrapping.coefficients(problem, estimator.coef_, estimator.intercept_)


def _estimator(skglm: Any, problem: Composite, method: str, options: dict[str, Any]) -> Any:
    alpha, weights = problem.lam / len(problem.y), wrapping.feature_weights(problem)
    if isinstance(problem.loss, Squared) and isinstance(problem.penalty, L1) and any(weights != 1):
        return skglm.WeightedLasso(alpha, weights, **options)
    wrapping.require_equal_weights(problem)
    l1_ratio = l1_share(problem.penalty)
    match problem.loss, problem.penalty:
        case Squared(), L1():
            return skglm.Lasso(alpha, **options)
        case Squared(), ElasticNet():
            return skglm.ElasticNet(alpha, l1_ratio, **options)
        case Squared(), MCP(gamma=gamma):
            return skglm.MCPRegression(alpha, gamma, **options)
        case Squared(), SCAD(gamma=gamma):
            parts = skglm.datafits.Quadratic(), skglm.penalties.SCAD(alpha, gamma)
            return skglm.GeneralizedLinearEstimator(*parts, skglm.solvers.AndersonCD(**options))
        case Squared(), GroupL1(groups=groups):
            if sp.issparse(problem.X):
                raise Unsupported("its group lasso estimates step sizes at random on sparse data")
            return skglm.GroupLasso(wrapping.group_members(problem, groups), alpha, **options)
        case Logistic(), L1() | ElasticNet() if method == "cd":
            l1, net = skglm.penalties.L1(alpha), skglm.penalties.L1_plus_L2(alpha, l1_ratio)
            parts = skglm.datafits.Logistic(), l1 if l1_ratio == 1 else net
            return skglm.GeneralizedLinearEstimator(*parts, skglm.solvers.AndersonCD(**options))
        case Logistic(), L1() | ElasticNet():
            return skglm.SparseLogisticRegression(alpha, l1_ratio, **options | {"max_epochs": 1000})
        case Hinge(C=C), L2():
            wrapping.require_plain_penalty(problem)
            return skglm.LinearSVC(C / problem.lam, **options)
    raise wrapping.no_estimator(problem)
