"""LIBLINEAR (Fan, Chang, Hsieh, Wang and Lin, 2008). Its objective is C times the summed loss."""

import ctypes
from typing import Any, Literal

import numpy as np

from msbench import Unsupported, solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_problems.losses import Hinge, Insensitive, Logistic, SquaredHinge, SquaredInsensitive
from msbench_problems.penalties import L1, L2
from msbench_solvers.peers import wrapping

#: Its option -s, for each loss and penalty.
_SOLVER_TYPES: dict[tuple[type, type], dict[str, int]] = {
    (Logistic, L2): {"primal": 0, "dual": 7},
    (Logistic, L1): {"primal": 6},
    (Hinge, L2): {"dual": 3},
    (SquaredHinge, L2): {"dual": 1, "primal": 2},
    (Insensitive, L2): {"dual": 13},
    (SquaredInsensitive, L2): {"primal": 11, "dual": 12},
}


def _solver_types(problem: Composite) -> dict[str, int]:
    if not (types := _SOLVER_TYPES.get((type(problem.loss), type(problem.penalty)))):
        raise wrapping.no_estimator(problem)
    if "primal" not in types:  # Only its primal methods can leave an intercept unpenalised.
        wrapping.refuse_intercept(problem)
    return {"primal": types["primal"]} if problem.intercept else types


@solver(restart="tol", layout="rows pairs", best_of=("method", _solver_types))
def liblinear(
    problem: Composite,
    rng: np.random.Generator,
    method: Literal["best", "primal", "dual"] = "best",
    tol: float = 1e-4,
) -> Array:
    """LIBLINEAR: logistic, SVM and SVR. Its dual solvers stop after 300 sweeps at any `tol`."""
    if (solver_type := _solver_types(problem).get(method)) is None:
        raise Unsupported(f"has no {method} method for this problem")
    wrapping.require_equal_weights(problem)
    wrapping.require_positive_lam(problem)
    with wrapping.needs("liblinear-official"):
        from liblinear import liblinear

    ctypes.CDLL(None).srand(int(rng.integers(2**31)))  # It shuffles with C's generator.
    C, epsilon = getattr(problem.loss, "C", 1.0), getattr(problem.loss, "epsilon", 0.0)
    options = ["-q", "-s", solver_type, "-c", C / problem.lam, "-p", epsilon, "-e", tol]
    parameters = liblinear.parameter([*map(str, options), *["-R"] * problem.intercept])
    liblinear.liblinear.set_print_string_function(parameters.print_func)
    pairs, starts = problem.features
    row_addresses = pairs.ctypes.data + pairs.itemsize * starts
    data = _data(liblinear, problem, row_addresses)
    model = liblinear.toPyModel(liblinear.liblinear.train(data, parameters))
    w = np.ctypeslib.as_array(model.w, problem.shape).copy()
    # It takes the first of its labels as the positive class.
    return w * model.get_labels()[0] if problem.loss.classifies else w


def _data(liblinear: Any, problem: Composite, row_addresses: Array) -> Any:
    """Point its structure at the pairs, which its own constructor would make from a matrix."""
    data = liblinear.problem.__new__(liblinear.problem)
    data.l, data.n = problem.X.shape
    data.y = problem.y.ctypes.data_as(ctypes.POINTER(ctypes.c_double))
    data.x = row_addresses.ctypes.data_as(ctypes.POINTER(ctypes.POINTER(liblinear.feature_node)))
    data.bias = 1 if problem.intercept else -1
    return data
