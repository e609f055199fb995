"""SciPy's L-BFGS-B (Byrd, Lu, Nocedal and Zhu, 1995)."""

import numpy as np
import scipy

from msbench import solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_problems.penalties import L1, L2
from msbench_solvers.peers import wrapping


@solver(restart="max_iter", layout="rows")
def lbfgsb(problem: Composite, max_iter: int = 100) -> Array:
    """SciPy's L-BFGS-B, for any smooth loss. L1 is linear in w's positive and negative parts."""
    if not isinstance(problem.penalty, (L1, L2)):
        raise wrapping.no_estimator(problem)
    problem.require_gradient()
    split = isinstance(problem.penalty, L1)
    strength = (np.ones(problem.shape).T * problem.lam * problem.penalty.weights).T.ravel()

    def point(x: Array) -> Array:
        return (np.subtract(*x.reshape(2, -1)) if split else x).reshape(problem.shape)

    def objective(x: Array) -> tuple[float, Array]:
        z = problem.predict(point(x))
        value = np.sum(problem.loss.value(z, problem.y))
        slope = (problem.X.T @ problem.loss.derivative(z, problem.y)).ravel()
        if split:
            return value + np.tile(strength, 2) @ x, np.append(strength + slope, strength - slope)
        return value + strength @ x**2 / 2, slope + strength * x

    options = {"maxiter": max_iter, "maxfun": wrapping.UNLIMITED, "ftol": 0, "gtol": 0}
    start, bounds = (
        np.zeros(2 * len(strength) if split else len(strength)),
        scipy.optimize.Bounds(0) if split else None,
    )
    return point(
        scipy.optimize.minimize(
            objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        ).x
    )
