"""ReHLine (Dai and Qiu, 2023), which minimises Σ max(0, U x'w + V) + ‖w‖²/2."""

import numpy as np

from msbench import solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_problems.losses import Hinge, Insensitive
from msbench_problems.penalties import L2
from msbench_solvers.peers import wrapping


@solver(restart="tol", layout="rows features compact")
def rehline(problem: Composite, tol: float = 1e-4) -> Array:
    """ReHLine: the SVM and SVR."""
    y, ones = problem.y, np.ones(len(problem.y))
    match problem.loss, problem.penalty:
        case Hinge(C=C), L2():
            U, V = np.array([-y]), np.array([ones])
        case Insensitive(C=C, epsilon=epsilon), L2():
            U, V = np.array([ones, -ones]), np.array([-y, y]) - epsilon
        case _:
            raise wrapping.no_estimator(problem)
    wrapping.require_plain_penalty(problem)
    with wrapping.needs("rehline"):
        from rehline import ReHLine_solver

    scale = C / problem.lam
    with wrapping.quietly(), wrapping.unchecked():
        options = {"max_iter": 10**8, "tol": tol, "verbose": 0}
        return ReHLine_solver(problem.features, scale * U, scale * V, **options).beta
