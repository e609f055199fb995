"""LIBLINEAR (Fan, Chang, Hsieh, Wang and Lin, 2008). Its objective is C times the summed loss."""

import ctypes

import numpy as np
import scipy.sparse as sp

from msbench import solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_problems.losses import Hinge, Insensitive, Logistic, SquaredHinge, SquaredInsensitive
from msbench_problems.penalties import L1, L2
from msbench_solvers.peers import wrapping


@solver(restart="tol", layout="rows")
def liblinear(problem: Composite, rng: np.random.Generator, tol: float = 1e-4) -> Array:
    """LIBLINEAR: logistic, SVM and SVR. Its dual solvers stop after 300 sweeps at any `tol`."""
    kind, C, epsilon = _model(problem)
    wrapping.require_plain_penalty(problem)
    with wrapping.needs("liblinear-official"):
        from liblinear import liblinearutil

    ctypes.CDLL(None).srand(int(rng.integers(2**31)))  # It shuffles with C's generator.
    options = ["-q", "-s", kind, "-c", C / problem.lam, "-p", epsilon, "-e", tol]
    model = liblinearutil.train(problem.y, sp.csr_matrix(problem.X), list(map(str, options)))
    w = np.zeros(problem.shape)
    w[: model.nr_feature] = np.ctypeslib.as_array(model.w, (model.nr_feature,))
    # It takes the first of its labels as the positive class.
    return w * model.get_labels()[0] if problem.loss.classifies else w


def _model(problem: Composite) -> tuple[int, float, float]:
    """Return LIBLINEAR's solver type (its option -s), and the loss's C and epsilon."""
    match problem.loss, problem.penalty:
        case Logistic(), L2():
            return 0, 1.0, 0.0
        case Logistic(), L1():
            return 6, 1.0, 0.0
        case Hinge(C=C), L2():
            return 3, C, 0.0
        case SquaredHinge(C=C), L2():
            return 1, C, 0.0
        case Insensitive(C=C, epsilon=epsilon), L2():
            return 13, C, epsilon
        case SquaredInsensitive(C=C, epsilon=epsilon), L2():
            return 11, C, epsilon
    raise wrapping.no_estimator(problem)
