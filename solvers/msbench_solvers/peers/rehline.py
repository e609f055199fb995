"""ReHLine (Dai and Qiu, 2023), which minimises Σ max(0, U x'w + V) + ‖w‖²/2."""

import warnings

import numpy as np
import scipy.sparse as sp

from msbench import Unsupported, solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_problems.losses import Hinge, Insensitive
from msbench_problems.penalties import L2
from msbench_solvers.peers import wrapping


@solver(restart="tol", layout="rows")
def rehline(problem: Composite, tol: float = 1e-4) -> Array:
    """ReHLine: the SVM and SVR, on dense data."""
    y, ones = problem.y, np.ones(len(problem.y))
    match problem.loss, problem.penalty:
        case Hinge(C=C), L2():
            U, V = np.array([-y]), np.array([ones])
        case Insensitive(C=C, epsilon=epsilon), L2():
            U, V = np.array([ones, -ones]), np.array([-y, y]) - epsilon
        case _:
            raise wrapping.no_estimator(problem)
    wrapping.require_plain_penalty(problem)
    if (
        sp.issparse(problem.X)
        and problem.X.shape[0] * problem.X.shape[1] > 20 * problem.X.nnz + 10**4
    ):
        raise Unsupported("takes dense data, and this is over 95% zeros")
    with wrapping.needs("rehline"):
        from rehline import ReHLine_solver

    X, scale = problem.X.toarray() if sp.issparse(problem.X) else problem.X, C / problem.lam
    with warnings.catch_warnings(action="ignore"):
        return ReHLine_solver(X, scale * U, scale * V, max_iter=10**8, tol=tol, verbose=0).beta
