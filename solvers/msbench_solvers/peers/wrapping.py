"""What the wrappers of other libraries share."""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
import scipy.sparse as sp

from msbench import Unsupported
from msbench_problems import Composite, CompositePath
from msbench_problems.arrays import Array
from msbench_problems.losses import Squared
from msbench_problems.null_model import null_model
from msbench_problems.penalties import l1_share

#: For iteration limits, which must never be what stops a peer.
UNLIMITED = 2**31 - 1
#: Methods that form a square matrix of features compete up to this many.
LARGEST_GRAM = 3000
#: Sparse data is made dense for the methods that need that, up to this many entries.
_LARGEST_DENSE = 20_000_000
_PATH_RATIO = 1.5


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


@contextmanager
def quietly() -> Iterator[None]:
    """Hide a library's warnings that it has not converged, but not those of deprecation."""
    with warnings.catch_warnings():
        for category in (UserWarning, RuntimeWarning):
            warnings.simplefilter("ignore", category)
        yield


def unchecked() -> AbstractContextManager:
    """Turn off scikit-learn's checks of inputs, which other libraries use too.

    The harness has checked the data, and our own solvers do not check it again either.
    """
    from sklearn import config_context

    return config_context(assume_finite=True, skip_parameter_validation=True)


def can_be_dense(problem: Composite) -> bool:
    return not sp.issparse(problem.X) or math.prod(problem.X.shape) <= _LARGEST_DENSE


def layout(order: str, problem: Composite, needs_dense: bool) -> str:
    """Give a peer the storage that its method needs, or else that which suits the data."""
    return f"{order} features {'dense' if needs_dense and can_be_dense(problem) else 'compact'}"


def suits_gram(problem: Composite) -> bool:
    """Whether a method that forms X'X is worth trying."""
    rows, columns = problem.X.shape
    is_dense_squares = isinstance(problem.loss, Squared) and can_be_dense(problem)
    return is_dense_squares and columns <= min(rows, LARGEST_GRAM)


def with_paths(methods: list[str], problem: Composite) -> list[str]:
    """Add each of "cold" and "gram" along a short path, if the penalty is a sparse one.

    A problem that is a path leaves no such choice.
    """
    on_path = [{"cold": "path", "gram": "gram-path"}[method] for method in methods]
    if isinstance(problem, CompositePath):
        return on_path
    return methods if l1_share(problem.penalty) == 0 else methods + on_path


def lams_for(method: str, problem: Composite) -> Array:
    """Give the values of lam that a method passes through."""
    if isinstance(problem, CompositePath):
        return problem.lams
    return _short_path(problem) if method.endswith("path") else np.array([problem.lam])


def _short_path(problem: Composite) -> Array:
    """Give a few values that fall from about the largest useful lam to the problem's."""
    slope = problem.loss.derivative(np.zeros(problem.y.shape), problem.y)
    gradient = problem.X.T @ (slope - problem.intercept * slope.mean(axis=0))
    largest = problem.penalty.largest_lam(gradient)
    if not 0 < problem.lam < largest:
        return np.array([problem.lam])
    count = math.ceil(math.log(largest / problem.lam) / math.log(_PATH_RATIO))
    return np.geomspace(largest, problem.lam, count + 1)[1:]


def coefficients(problem: Composite, w: Any, intercept: Any) -> Array:
    """Join an estimator's coefficients and intercept into an answer."""
    w = np.reshape(w, (-1, *problem.shape[1:]))
    return np.concatenate([w, np.reshape(intercept, (1, *w.shape[1:]))]) if problem.intercept else w


def centred_path(problem: CompositePath, routine: Callable[..., Array]) -> Array:
    """Call a path routine for squares that fits no intercept, as its library's estimators do.

    It takes X, y and, for sparse X, the columns' offsets, and gives a column for each point.
    """
    X, y = problem.features, problem.y
    if not problem.intercept:
        return routine(X, y).T
    means = np.asarray(X.mean(axis=0)).ravel()
    if sp.issparse(X):
        rows = routine(X, y - y.mean(), X_offset=means, X_scale=np.ones(len(means))).T
    else:
        rows = routine(X - means, y - y.mean()).T
    return np.column_stack([rows, y.mean() - rows @ means])


def refitted_path(problem: CompositePath, estimator_for: Callable[[Composite], Any]) -> Array:
    """Fit an estimator that has `warm_start` to each point, where a library has no path routine.

    The point at lam_max is the null model. An estimator that ends when its coefficients stand still
    would not fit the intercept there.
    """
    rows, fitted = [null_model(problem)] if problem.ratios[0] > 1 else [], dict[str, Any]()
    for index in range(len(rows), len(problem.ratios)):
        estimator = estimator_for(problem.point(index))
        vars(estimator).update(fitted)
        estimator.fit(problem.features, problem.y)
        fitted = {"coef_": estimator.coef_, "intercept_": estimator.intercept_}
        rows.append(coefficients(problem, estimator.coef_, estimator.intercept_).copy())
    return np.array(rows)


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
    require_positive_lam(problem)


def require_positive_lam(problem: Composite) -> None:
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
