"""skglm (Bertrand, Klopfenstein, Bannier, Gidel and Massias, 2022). Its losses are means."""

import warnings
from typing import Any

import scipy.sparse as sp

from msbench import Unsupported, solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_problems.concave import MCP, SCAD
from msbench_problems.losses import Hinge, Logistic, Squared
from msbench_problems.penalties import L1, L2, GroupL1
from msbench_solvers.peers import wrapping

_LIMITS = {"max_iter": 100_000, "max_epochs": 100_000}


@solver(
    restart="tol", layout=lambda problem: "rows" if isinstance(problem.loss, Hinge) else "columns"
)
def skglm(problem: Composite, tol: float = 1e-4) -> Array:
    """skglm: lasso, group lasso, MCP, SCAD, L1 logistic and the SVM."""
    problem.require_one_target()
    with wrapping.needs("skglm"):
        import skglm

    estimator = _estimator(
        skglm, problem, {"tol": tol, "fit_intercept": problem.intercept} | _LIMITS
    )
    with warnings.catch_warnings(action="ignore"):
        estimator.fit(wrapping.features(problem), problem.y)
    return wrapping.coefficients(problem, estimator.coef_, estimator.intercept_)


def _estimator(skglm: Any, problem: Composite, options: dict[str, Any]) -> Any:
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
        case Logistic(), L1():
            return skglm.SparseLogisticRegression(alpha, **options | {"max_epochs": 1000})
        case Hinge(C=C), L2():
            wrapping.require_plain_penalty(problem)
            return skglm.LinearSVC(C / problem.lam, **options)
    raise wrapping.no_estimator(problem)
