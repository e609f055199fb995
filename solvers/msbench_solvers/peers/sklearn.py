"""scikit-learn's estimators (Pedregosa and others, 2011), set up to solve our objectives."""

import warnings
from typing import Any, Literal

import numpy as np

from msbench import Unsupported, solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_problems.losses import (
    Hinge,
    Insensitive,
    Logistic,
    Squared,
    SquaredHinge,
    SquaredInsensitive,
)
from msbench_problems.multiclass import Softmax
from msbench_problems.penalties import L1, L2
from msbench_solvers.peers.wrapping import (
    UNLIMITED,
    coefficients,
    features,
    no_estimator,
    refuse_intercept,
    require_equal_weights,
)

#: The `solver` of LogisticRegression.
Method = Literal["default", "lbfgs", "newton-cg", "newton-cholesky", "liblinear", "sag", "saga"]


def _layout(problem: Composite) -> str:
    return "columns" if isinstance(problem.loss, Squared) and problem.penalty.concave else "rows"


@solver(restart="tol", layout=_layout)
def sklearn(
    problem: Composite, rng: np.random.Generator, method: Method = "default", tol: float = 1e-4
) -> Array:
    """scikit-learn's Lasso, Ridge, LogisticRegression, LinearSVC and LinearSVR."""
    from sklearn import config_context

    estimator = _estimator(problem, method)
    estimator.set_params(tol=tol, fit_intercept=problem.intercept, random_state=rng.integers(2**31))
    X = features(problem)
    # The harness has checked the data, so the peer is spared doing it on the clock.
    with warnings.catch_warnings(action="ignore"), config_context(assume_finite=True):
        is_multiclass = isinstance(problem.loss, Softmax)
        estimator.fit(X, problem.y.argmax(axis=1) if is_multiclass else problem.y)
    return coefficients(problem, estimator.coef_.T, estimator.intercept_)


def _estimator(problem: Composite, method: Method) -> Any:
    from sklearn import linear_model, svm

    require_equal_weights(problem)
    match problem.loss, problem.penalty:
        case Squared(), L1():
            # Its loss is a mean. It changes X only to centre it, so only then need it copy X.
            alpha = problem.lam / len(problem.y)
            return linear_model.Lasso(alpha, copy_X=problem.intercept, max_iter=UNLIMITED)
        case Squared(), L2():
            return linear_model.Ridge(problem.lam, copy_X=problem.intercept, max_iter=UNLIMITED)
        case Logistic() | Softmax(), L1() | L2():
            return _logistic_regression(problem, method)
        case Hinge(C=C) | SquaredHinge(C=C), L2():
            refuse_intercept(problem)
            loss = "squared_hinge" if problem.loss.differentiable else "hinge"
            return svm.LinearSVC(C=C / problem.lam, loss=loss, max_iter=UNLIMITED)
        case Insensitive(C=C, epsilon=epsilon) | SquaredInsensitive(C=C, epsilon=epsilon), L2():
            refuse_intercept(problem)
            loss = ("squared_" if problem.loss.differentiable else "") + "epsilon_insensitive"
            return svm.LinearSVR(C=C / problem.lam, epsilon=epsilon, loss=loss, max_iter=UNLIMITED)
    raise no_estimator(problem)


def _logistic_regression(problem: Composite, method: Method) -> Any:
    from sklearn.linear_model import LogisticRegression

    sparse, multiclass = isinstance(problem.penalty, L1), problem.y.ndim > 1
    if multiclass and problem.y.shape[1] == 2:
        raise Unsupported("LogisticRegression fits one vector to two classes, not two")
    if method == "default":
        method = (
            "lbfgs" if not sparse else "saga" if multiclass or problem.intercept else "liblinear"
        )
    if (sparse and method not in ("liblinear", "saga")) or (multiclass and method == "liblinear"):
        raise Unsupported(f"LogisticRegression's {method} does not take this problem")
    if method == "liblinear":
        refuse_intercept(problem)
    C = 1 / problem.lam if problem.lam else np.inf
    return LogisticRegression(C=C, l1_ratio=float(sparse), solver=method, max_iter=UNLIMITED)
