"""Any built-in convex problem, through cvxpy (Diamond and Boyd, 2016), by Clarabel or SCS."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal

import numpy as np

from msbench import Answer, Unsupported, solver
from msbench_problems import Composite, arrays, losses, multiclass, penalties
from msbench_problems.arrays import Array
from msbench_problems.views import ConstrainedSquares, Decomposition, LinearSystem, NormRegression
from msbench_solvers.kernels.threads import thread_count
from msbench_solvers.peers.wrapping import needs

View = Composite | LinearSystem | Decomposition | NormRegression | ConstrainedSquares
#: The objective, the constraints, and how to read the dual point after solving.
Program = tuple[Any, list[Any], Callable[[], Any]]
#: Its own default. On badly scaled data it may never reach a tolerance.
_SCS_ITERATIONS = 100_000


@solver(restart="tol", best_of=("backend", lambda problem: ["clarabel", "scs"]))
def cvxpy(
    problem: View, backend: Literal["best", "clarabel", "scs"] = "best", tol: float = 1e-8
) -> Answer:
    """A conic solver. cvxpy's modelling is on the clock."""
    with needs("cvxpy"):
        import cvxpy as cp

    w = cp.Variable(problem.start().shape)
    objective, constraints, dual = _program(cp, problem, w)
    options: dict[str, Any] = {"eps_abs": tol, "eps_rel": tol, "max_iters": _SCS_ITERATIONS}
    if backend == "clarabel":
        options = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), tol)
        options |= {"max_threads": thread_count(), "accept_unknown": True}
    with warnings.catch_warnings(action="ignore"), suppress(cp.SolverError):
        cp.Problem(cp.Minimize(objective), constraints).solve(backend.upper(), **options)
    # At a loose tolerance it may call the problem infeasible. That is a miss, not an error.
    if w.value is None:
        return Answer(problem.start())
    return Answer(_without_idle_features(problem, w.value), dual())


def _without_idle_features(problem: View, w: Array) -> Array:
    """Zero the coefficients of all-zero columns, which an interior-point method only nears."""
    if isinstance(problem, NormRegression) or (
        isinstance(problem, Composite) and isinstance(problem.penalty, penalties.Separable)
    ):
        w[arrays.squared_norms(problem.X, axis=1) == 0] = 0.0
    return w


def _program(cp: Any, problem: View, w: Any) -> Program:
    match problem:
        case LinearSystem(A=A, b=b):
            return cp.quad_form(w, A, assume_PSD=True) / 2 - b @ w, [], lambda: None
        case ConstrainedSquares(X=X, y=y, A=A, b=b):
            limit = A @ w <= b
            return cp.sum_squares(X @ w - y) / 2, [limit], lambda: limit.dual_value
        case Decomposition(Y=Y, lam=lam):
            S = cp.Variable(Y.shape)
            split = w + S == Y
            return cp.normNuc(w) + lam * cp.sum(cp.abs(S)), [split], lambda: -split.dual_value
    z = cp.Variable(problem.y.shape)
    predicts = problem.X @ w - z == 0
    if isinstance(problem, NormRegression):
        penalty = problem.lam * cp.norm(cp.multiply(problem.weights, w), problem.q)
        return cp.norm(z - problem.y, problem.p) + penalty, [predicts], lambda: -predicts.dual_value
    penalty, constraints = _penalty(cp, problem.penalty, w)
    objective = _loss(cp, problem.loss, z, problem.y) + problem.lam * penalty
    signs = problem.loss.dual_signs(problem.y)
    return objective, [predicts, *constraints], lambda: signs * predicts.dual_value


def _loss(cp: Any, loss: losses.Loss, z: Any, y: Any) -> Any:
    total = cp.sum_squares if loss.differentiable else cp.sum
    match loss:
        case losses.Squared():
            return cp.sum_squares(z - y) / 2
        case losses.Hinge(C=C) | losses.SquaredHinge(C=C):
            return C * total(cp.pos(1 - cp.multiply(y, z)))
        case losses.Insensitive(C=C, epsilon=e) | losses.SquaredInsensitive(C=C, epsilon=e):
            return C * total(cp.pos(cp.abs(z - y) - e))
        case losses.Logistic():
            return cp.sum(cp.logistic(-cp.multiply(y, z)))
        case losses.Poisson():
            return cp.sum(cp.exp(z)) - y @ z
        case multiclass.Softmax():
            return cp.sum(cp.log_sum_exp(z, axis=1)) - cp.sum(cp.multiply(y, z))
        case multiclass.SumHinge():
            label_scores = cp.multiply(y, z) @ np.ones((y.shape[1],) * 2)
            return cp.sum(cp.multiply(1 - y, cp.pos(1 + z - label_scores)))
    raise Unsupported(f"has no cvxpy form of the {type(loss).__name__} loss")


def _penalty(cp: Any, penalty: penalties.Penalty, w: Any) -> tuple[Any, list[Any]]:
    weights = penalty.weights
    match penalty:
        case penalties.L1():
            return cp.sum(weights @ cp.abs(w)), []
        case penalties.L2():
            return cp.sum(weights @ cp.square(w)) / 2, []
        case penalties.ElasticNet(l1_ratio=share):
            return cp.sum(weights @ (share * cp.abs(w) + (1 - share) / 2 * cp.square(w))), []
        case penalties.GroupL1(groups=groups):
            blocks = (np.flatnonzero(groups == group) for group in np.unique(groups[weights > 0]))
            return sum(weights[b[0]] * cp.norm(cp.vec(w[b], order="C")) for b in blocks), []
        case penalties.Nuclear() if w.ndim == 2:
            return cp.normNuc(w[np.flatnonzero(weights)]), []
        case penalties.Simplex():
            return weights @ w, [w >= 0, cp.sum(w) == 1]
    raise Unsupported(f"has no cvxpy form of the {type(penalty).__name__} penalty")
