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

#: The `solver` of LogisticRegression.
Method = Literal["default", "lbfgs", "newton-cg", "newton-cholesky", "liblinear", "sag", "saga"]
_UNLIMITED = 2**31 - 1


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
    X = problem.X[:, :-1] if problem.intercept else problem.X
    # The harness has checked the data, so the peer is spared doing it on the clock.
    with warnings.catch_warnings(action="ignore"), config_context(assume_finite=True):
        is_multiclass = isinstance(problem.loss, Softmax)
        estimator.fit(X, problem.y.argmax(axis=1) if is_multiclass else problem.y)
    w = estimator.coef_.T.reshape(X.shape[1], *problem.shape[1:])
    intercept = np.reshape(estimator.intercept_, (1, *w.shape[1:])) if problem.intercept else w[:0]
    return np.concatenate([w, intercept])


def _estimator(problem: Composite, method: Method) -> Any:
    from sklearn import linear_model, svm

    if np.any(problem.penalty.weights[: -1 if problem.intercept else None] != 1):
        raise Unsupported("scikit-learn has no weights for features")
    match problem.loss, problem.penalty:
        case Squared(), L1():
            # Its loss is a mean. It never reuses X, so it need not copy it.
            alpha = problem.lam / len(problem.y)
            return linear_model.Lasso(alpha, copy_X=False, max_iter=_UNLIMITED)
        case Squared(), L2():
            return linear_model.Ridge(problem.lam, copy_X=False, max_iter=_UNLIMITED)
        case Logistic() | Softmax(), L1() | L2():
            return _logistic_regression(problem, method)
        case Hinge(C=C) | SquaredHinge(C=C), L2():
            _refuse_intercept(problem)
            loss = "squared_hinge" if problem.loss.differentiable else "hinge"
            return svm.LinearSVC(C=C / problem.lam, loss=loss, max_iter=_UNLIMITED)
        case Insensitive(C=C, epsilon=epsilon) | SquaredInsensitive(C=C, epsilon=epsilon), L2():
            _refuse_intercept(problem)
            loss = ("squared_" if problem.loss.differentiable else "") + "epsilon_insensitive"
            return svm.LinearSVR(C=C / problem.lam, epsilon=epsilon, loss=loss, max_iter=_UNLIMITED)
    parts = f"{type(problem.loss).__name__} loss with the {type(problem.penalty).__name__} penalty"
    raise Unsupported(f"scikit-learn has no estimator for the {parts}")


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
        _refuse_intercept(problem)
    C = 1 / problem.lam if problem.lam else np.inf
    return LogisticRegression(C=C, l1_ratio=float(sparse), solver=method, max_iter=_UNLIMITED)


def _refuse_intercept(problem: Composite) -> None:
    if problem.intercept:
        raise Unsupported("LIBLINEAR, which scikit-learn calls here, penalises the intercept")
