"""scikit-learn's estimators (Pedregosa and others, 2011), set up to solve our objectives."""

import warnings
from typing import Any

import numpy as np

from msbench import Unsupported, solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_problems.losses import Hinge, Squared, SquaredHinge
from msbench_problems.penalties import L1, L2

_UNLIMITED = 2**31 - 1


def _layout(problem: Composite) -> str:
    return "columns" if isinstance(problem.loss, Squared) else "rows"


@solver(restart="tol", layout=_layout)
def sklearn(problem: Composite, rng: np.random.Generator, tol: float = 1e-4) -> Array:
    """scikit-learn: Lasso and LinearSVC."""
    from sklearn import config_context

    estimator = _estimator(problem)
    estimator.set_params(tol=tol, fit_intercept=problem.intercept, random_state=rng.integers(2**31))
    X = problem.X[:, :-1] if problem.intercept else problem.X
    # The harness has checked the data, so the peer is spared doing it on the clock.
    with warnings.catch_warnings(action="ignore"), config_context(assume_finite=True):
        estimator.fit(X, problem.y)
    w = estimator.coef_.ravel()
    return np.append(w, estimator.intercept_) if problem.intercept else w


def _estimator(problem: Composite) -> Any:
    from sklearn import linear_model, svm

    if np.any(problem.penalty.weights[: -1 if problem.intercept else None] != 1):
        raise Unsupported("scikit-learn has no weights for features")
    match problem.loss, problem.penalty:
        case Squared(), L1():
            # Its loss is a mean. It never reuses X, so it need not copy it.
            alpha = problem.lam / len(problem.y)
            return linear_model.Lasso(alpha, copy_X=False, max_iter=_UNLIMITED)
        case Hinge(C=C) | SquaredHinge(C=C), L2():
            if problem.intercept:
                raise Unsupported("LinearSVC penalises its intercept")
            loss = "hinge" if isinstance(problem.loss, Hinge) else "squared_hinge"
            return svm.LinearSVC(C=C / problem.lam, loss=loss, max_iter=_UNLIMITED)
    parts = f"{type(problem.loss).__name__} loss with the {type(problem.penalty).__name__} penalty"
    raise Unsupported(f"scikit-learn has no estimator for the {parts}")
