"""Cyanure (Mairal, 2019). Its losses are means."""

import logging
from functools import partial

import numpy as np
import scipy.sparse as sp

from msbench import Unsupported, solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_problems.losses import Logistic, Squared, SquaredHinge
from msbench_problems.multiclass import Softmax
from msbench_problems.penalties import L1, L2, GroupL1
from msbench_solvers.kernels.threads import thread_count
from msbench_solvers.peers import wrapping

#: It has no hinge: asked for one, it fits least squares.
_LOSSES = {
    Squared: "square",
    Logistic: "logistic",
    SquaredHinge: "sqhinge",
    Softmax: "multiclass-logistic",
}
_PENALTIES = {L1: "l1", L2: "l2", GroupL1: "l1l2"}


def _methods(problem: Composite) -> list[str]:
    return ["auto", "qning-ista", "qning-miso", "catalyst-miso"]


@solver(restart="tol", layout="rows features compact", best_of=("method", _methods))
def cyanure(problem: Composite, method: str = "best", tol: float = 1e-4) -> Array:
    """Cyanure: squares, logistic, squared hinge and softmax. `method` is its `solver`."""
    loss, penalty = _LOSSES.get(type(problem.loss)), _PENALTIES.get(type(problem.penalty))
    is_softmax = isinstance(problem.loss, Softmax)
    if not loss or not penalty or (penalty == "l1l2" and not is_softmax):
        raise wrapping.no_estimator(problem)
    if is_softmax and problem.y.shape[1] == 2:
        raise Unsupported("fits one vector to two classes, not two")
    if not (problem.X.data if sp.issparse(problem.X) else problem.X).any():
        raise Unsupported("can hang on features that are all zero")
    wrapping.require_plain_penalty(problem)
    with wrapping.needs("cyanure"):
        from cyanure import estimators

    # Its squared hinge carries a half.
    factor = 2 * problem.loss.C if isinstance(problem.loss, SquaredHinge) else 1.0
    make = estimators.Regression if loss == "square" else partial(estimators.Classifier, loss=loss)
    estimator = make(
        penalty=penalty,
        lambda_1=problem.lam / (factor * len(problem.y)),
        fit_intercept=False,
        solver=method,
        tol=tol,
        max_iter=10_000,
        n_threads=thread_count(),
        verbose=False,
    )
    logging.getLogger("cyanure").setLevel(logging.ERROR)
    X, y = problem.features, problem.y.argmax(axis=1) if is_softmax else problem.y
    if len(y) == 1:  # It refuses one sample. Two copies of that have the same mean loss.
        X, y = X[[0, 0]], y[[0, 0]]
    with wrapping.quietly(), wrapping.unchecked():
        estimator.fit(X, y)
    return np.reshape(estimator.coef_, problem.shape)
