"""What the wrappers of other libraries share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import scipy.sparse as sp

from msbench import Unsupported
from msbench_problems import Composite
from msbench_problems.arrays import Array, Matrix

#: For iteration limits, which must never be what stops a peer.
UNLIMITED = 2**31 - 1


@contextmanager
def needs(distribution: str) -> Iterator[None]:
    """Turn a failed import into `Unsupported`, with the way to install it."""
    try:
        yield
    except ImportError as error:
        raise Unsupported(
            f"{error}. Install it with `pip install {distribution}`, or get every peer with the "
            "extra msbench-optim[peers]: `pip install '.[peers]'` in a clone."
        ) from None


def features(problem: Composite) -> Matrix:
    """X without the intercept's column; if sparse, in the class that older libraries test for."""
    X = problem.X[:, :-1] if problem.intercept else problem.X
    return getattr(sp, f"{X.format}_matrix")(X) if sp.issparse(X) else X


def coefficients(problem: Composite, w: Any, intercept: Any) -> Array:
    """Join an estimator's coefficients and intercept into an answer."""
    w = np.reshape(w, (-1, *problem.shape[1:]))
    return np.concatenate([w, np.reshape(intercept, (1, *w.shape[1:]))]) if problem.intercept else w


def feature_weights(problem: Composite) -> Array:
    return problem.penalty.weights[: -1 if problem.intercept else None]


def require_equal_weights(problem: Composite) -> None:
    if np.any(feature_weights(problem) != 1):
        raise Unsupported("has no weights for features")


def require_plain_penalty(problem: Composite) -> None:
    """Decline feature weights, an intercept and lam = 0.

    This is for libraries that divide by lam and have no unpenalised intercept.
    """
    require_equal_weights(problem)
    refuse_intercept(problem)
    if not problem.lam:
        raise Unsupported("needs a positive lam")


def refuse_intercept(problem: Composite) -> None:
    if problem.intercept:
        raise Unsupported("has no unpenalised intercept for this problem")


def no_estimator(problem: Composite) -> Unsupported:
    loss, penalty = type(problem.loss).__name__, type(problem.penalty).__name__
    return Unsupported(f"has no estimator for the {loss} loss with the {penalty} penalty")


def group_members(problem: Composite, groups: Array) -> list[list[int]]:
    labels = groups[: -1 if problem.intercept else None]
    return [np.flatnonzero(labels == label).tolist() for label in np.unique(labels)]
