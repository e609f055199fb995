"""adelie (Yang and Hastie, 2024), which needs NumPy 1. Its losses are means."""

from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from msbench import Unsupported, solver
from msbench_problems import Composite, CompositePath
from msbench_problems.arrays import Array
from msbench_problems.losses import Logistic, Poisson, Squared
from msbench_problems.multiclass import Softmax
from msbench_problems.penalties import L2, GroupL1, l1_share
from msbench_solvers.kernels.threads import thread_count
from msbench_solvers.peers import wrapping

#: From cold or along a short path, and for squares also on the Gram matrix.
Method = Literal["best", "cold", "path", "gram", "gram-path"]


def _takes_gram(problem: Composite) -> bool:
    """Its Gram method fails unless every feature starts at zero, under a sparse penalty."""
    is_dense_squares = isinstance(problem.loss, Squared) and wrapping.can_be_dense(problem)
    is_sparse_penalty = l1_share(problem.penalty) != 0
    return is_dense_squares and is_sparse_penalty and bool(wrapping.feature_weights(problem).all())


def _methods(problem: Composite) -> list[str]:
    has_gram = wrapping.suits_gram(problem) and _takes_gram(problem)
    methods = ["cold", "gram"] if has_gram else ["cold"]
    return wrapping.with_paths(methods, problem)


def _layout(problem: Composite, method: str) -> str:
    return wrapping.layout("columns", problem, needs_dense=method.startswith("gram"))


@solver(
    restart="tol",
    layout=_layout,
    best_of=("method", _methods),
    requires="adelie numpy<2",
)
def adelie(problem: Composite | CompositePath, method: Method = "best", tol: float = 1e-7) -> Array:
    """adelie: squares, logistic, Poisson with an elastic net or groups; softmax, L2 or groups."""
    import adelie

    glm, (order, starts) = _glm(adelie, problem), _groups(problem)
    X, weights = problem.features, wrapping.feature_weights(problem)
    if np.all(problem.y == (problem.y[0] if problem.intercept else 0)):
        raise Unsupported("never ends on a target that leaves nothing to fit")
    if order is not None:
        X, weights = X[:, order], weights[order]
    lams = wrapping.lams_for(method, problem)
    options = {
        "groups": starts,
        "penalty": weights[starts],
        "alpha": 1.0 if isinstance(problem.penalty, GroupL1) else l1_share(problem.penalty),
        "lmda_path": lams / problem.y.size,  # It divides the softmax by its classes too.
        "tol": tol,
        "max_iters": wrapping.UNLIMITED,
        "n_threads": thread_count(),
        "early_exit": False,
        "progress_bar": False,
    }
    with wrapping.quietly():
        if method.startswith("gram"):
            rows, intercepts = _on_gram(adelie, problem, X, options)
        else:
            held = adelie.matrix.sparse(X, n_threads=thread_count()) if sp.issparse(X) else X
            state = adelie.grpnet(held, glm, intercept=problem.intercept, irls_tol=tol, **options)
            rows, intercepts = _points(state, problem)
    if order is not None:
        rows = rows[:, np.argsort(order)]
    if problem.intercept:
        rows = np.concatenate([rows, intercepts[:, None]], axis=1)
    return rows if isinstance(problem, CompositePath) else rows[0]


def _glm(adelie: Any, problem: Composite) -> Any:
    y, penalty = problem.y, problem.penalty
    if isinstance(problem.loss, Softmax) and isinstance(penalty, (L2, GroupL1)):
        return adelie.glm.multinomial(y)
    if y.ndim == 1 and (isinstance(penalty, GroupL1) or l1_share(penalty) is not None):
        match problem.loss:
            case Squared():
                return adelie.glm.gaussian(y)
            case Logistic():
                return adelie.glm.binomial((y + 1) / 2)
            case Poisson():
                return adelie.glm.poisson(y)
    raise wrapping.no_estimator(problem)


def _groups(problem: Composite) -> tuple[Array | None, Array]:
    """Give the order that makes each group a run, if it is not one, and where each run starts."""
    count = problem.features.shape[1]
    if not isinstance(problem.penalty, GroupL1):
        return None, np.arange(count)
    labels = problem.penalty.groups[:count]
    order = np.argsort(labels, kind="stable") if np.any(np.diff(labels) < 0) else None
    runs = labels if order is None else labels[order]
    return order, np.flatnonzero(np.diff(runs, prepend=-1))


def _on_gram(adelie: Any, problem: Composite, X: Any, options: dict[str, Any]) -> tuple[Array, Any]:
    if not _takes_gram(problem):
        raise Unsupported("its Gram method takes dense squares, and a sparse penalty on all")
    y, count = problem.y, len(problem.y)
    means = X.mean(axis=0) if problem.intercept else np.zeros(X.shape[1])
    gram = (X.T @ X).T / count - np.outer(means, means).T
    state = adelie.solver.gaussian_cov(gram, X.T @ y / count - means * y.mean(), **options)
    rows, _ = _points(state, problem)
    return rows, y.mean() - rows @ means


def _points(state: Any, problem: Composite) -> tuple[Array, Array]:
    """Give the coefficients and the intercept of each point of a path, or else of the last alone.

    Where it has given up, the last point that it reached stands in. It may have reached none.
    """
    reached, targets = state.betas.shape[0], problem.shape[1:]
    wanted = np.arange(len(problem.ratios)) if isinstance(problem, CompositePath) else [reached]
    shape = len(wanted), problem.features.shape[1], *targets
    if not reached:
        return np.zeros(shape), np.zeros((len(wanted), *targets))
    taken = np.minimum(wanted, reached - 1)
    return state.betas[taken].toarray().reshape(shape), state.intercepts[taken]
