"""adelie (Yang and Hastie, 2024), which needs NumPy 1. Its losses are means."""

from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from msbench import Unsupported, solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_problems.losses import Logistic, Poisson, Squared
from msbench_problems.multiclass import Softmax
from msbench_problems.penalties import L1, L2, GroupL1
from msbench_solvers.kernels.threads import thread_count
from msbench_solvers.peers import wrapping

#: From cold or along a short path, and for squares also on the Gram matrix.
Method = Literal["best", "cold", "path", "gram", "gram-path"]


def _takes_gram(problem: Composite) -> bool:
    """Its Gram method fails unless every feature starts at zero, under a sparse penalty."""
    is_dense_squares = isinstance(problem.loss, Squared) and not sp.issparse(problem.X)
    is_sparse_penalty = not isinstance(problem.penalty, L2)
    return is_dense_squares and is_sparse_penalty and bool(wrapping.feature_weights(problem).all())


def _methods(problem: Composite) -> list[str]:
    has_gram = wrapping.suits_gram(problem) and _takes_gram(problem)
    methods = ["cold", "gram"] if has_gram else ["cold"]
    return wrapping.with_paths(methods, problem)


@solver(
    restart="tol",
    layout="columns features",
    best_of=("method", _methods),
    requires="adelie numpy<2",
)
def adelie(problem: Composite, method: Method = "best", tol: float = 1e-7) -> Array:
    """adelie: squares, logistic and Poisson with L1, L2 or groups; softmax with L2 or groups."""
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
        "alpha": float(not isinstance(problem.penalty, L2)),
        "lmda_path": lams / problem.y.size,  # It divides the softmax by its classes too.
        "tol": tol,
        "max_iters": wrapping.UNLIMITED,
        "n_threads": thread_count(),
        "early_exit": False,
        "progress_bar": False,
    }
    with wrapping.quietly():
        if method.startswith("gram"):
            w, intercept = _on_gram(adelie, problem, X, options)
        else:
            held = adelie.matrix.sparse(X, n_threads=thread_count()) if sp.issparse(X) else X
            state = adelie.grpnet(held, glm, intercept=problem.intercept, irls_tol=tol, **options)
            w, intercept = _last_point(state, problem)
    if order is not None:
        w = w[np.argsort(order)]
    return wrapping.coefficients(problem, w, intercept)


def _glm(adelie: Any, problem: Composite) -> Any:
    y, penalty = problem.y, problem.penalty
    if isinstance(problem.loss, Softmax) and isinstance(penalty, (L2, GroupL1)):
        return adelie.glm.multinomial(y)
    if y.ndim == 1 and isinstance(penalty, (L1, L2, GroupL1)):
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
    w, _ = _last_point(state, problem)
    return w, y.mean() - means @ w


def _last_point(state: Any, problem: Composite) -> tuple[Array, Any]:
    """Give the path's last coefficients and intercept. It has none if its first point failed."""
    if not state.betas.shape[0]:
        return np.zeros((problem.features.shape[1], *problem.shape[1:])), problem.start()[-1]
    return state.betas[-1].toarray().reshape(-1, *problem.shape[1:]), state.intercepts[-1]
