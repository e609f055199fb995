"""scikit-learn's estimators (Pedregosa and others, 2011), set up to solve our objectives."""

from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from msbench import Unsupported, solver
from msbench_problems import Composite, CompositePath
from msbench_problems.arrays import Array
from msbench_problems.handover import is_sparse_if_compact
from msbench_problems.losses import (
    Hinge,
    Insensitive,
    Logistic,
    Squared,
    SquaredHinge,
    SquaredInsensitive,
)
from msbench_problems.multiclass import Softmax
from msbench_problems.penalties import L1, L2, ElasticNet, l1_share
from msbench_solvers.peers import wrapping
from msbench_solvers.peers.wrapping import UNLIMITED

#: The methods of the lasso, of Ridge, of LogisticRegression and of the SVMs. "default" is the
#: first that suits the problem, and so is one that belongs to another estimator.
Method = Literal[
    "best", "default",
    "cd", "gram", "lars",
    "cholesky", "lsqr", "sparse_cg",
    "lbfgs", "newton-cg", "newton-cholesky", "liblinear", "liblinear-dual", "sag", "saga",
    "dual", "primal",
]  # fmt: skip
_LOGISTIC = ("lbfgs", "newton-cg", "newton-cholesky", "liblinear", "liblinear-dual", "sag", "saga")


def _layout(problem: Composite, method: str) -> str:
    is_lasso = isinstance(problem.loss, Squared) and not isinstance(problem.penalty, L2)
    needs_dense = method in ("gram", "lars") or (method == "cholesky" and problem.intercept)
    return wrapping.layout("columns" if is_lasso else "rows", problem, needs_dense)


def _methods(problem: Composite) -> list[str]:
    """List the methods that take a problem, without those that its size rules out."""
    X, (rows, columns) = problem.X, problem.X.shape
    is_dense = wrapping.can_be_dense(problem) and not (sp.issparse(X) and is_sparse_if_compact(X))
    match problem.loss, problem.penalty:
        case Squared(), L1():
            return ["cd", *["gram"] * wrapping.suits_gram(problem), *["lars"] * is_dense]
        case Squared(), ElasticNet():
            return ["cd", *["gram"] * wrapping.suits_gram(problem)]
        case Logistic() | Softmax(), ElasticNet():
            return ["saga"]
        case Squared(), L2():
            is_small = min(rows, columns) <= wrapping.LARGEST_GRAM
            can_factor = is_small and (is_dense or not problem.intercept)
            return [*["cholesky"] * can_factor, "sparse_cg", "lsqr"]
        case Logistic() | Softmax(), L1() | L2():
            has_liblinear = problem.y.ndim == 1 and not problem.intercept and problem.lam > 0
            if isinstance(problem.penalty, L1):
                return [*["liblinear"] * has_liblinear, "saga"]
            is_small = np.prod(problem.shape) <= wrapping.LARGEST_GRAM
            own = ["lbfgs", "newton-cg", *["newton-cholesky"] * bool(is_small), "sag"]
            return [*own, *["liblinear", "liblinear-dual"] * has_liblinear]
        case Hinge() | Insensitive(), L2():
            return ["dual"]
        case SquaredHinge() | SquaredInsensitive(), L2():
            return ["dual", "primal"]
    raise wrapping.no_estimator(problem)


@solver(restart="tol", layout=_layout, best_of=("method", _methods))
def sklearn(
    problem: Composite | CompositePath,
    rng: np.random.Generator,
    method: Method = "best",
    tol: float = 1e-4,
) -> Array:
    """scikit-learn's lasso, elastic net, Ridge, LogisticRegression, LinearSVC and LinearSVR."""
    wrapping.require_equal_weights(problem)
    options = {"fit_intercept": problem.intercept, "max_iter": UNLIMITED, "tol": tol}
    options |= {"random_state": int(rng.integers(2**31))}
    if isinstance(problem, CompositePath):
        with wrapping.quietly(), wrapping.unchecked():
            return _path(problem, method, options)
    estimator = _estimator(problem, method, options)
    y = problem.y.argmax(axis=1) if isinstance(problem.loss, Softmax) else problem.y
    is_descent = type(estimator).__name__ == "ElasticNet"  # It has its own switch for checks.
    with wrapping.quietly(), wrapping.unchecked():
        estimator.fit(problem.features, y, **({"check_input": False} if is_descent else {}))
    return wrapping.coefficients(problem, estimator.coef_.T, estimator.intercept_)


def _path(problem: CompositePath, method: str, options: dict[str, Any]) -> Array:
    from sklearn.linear_model import enet_path, lars_path

    if not isinstance(problem.loss, Squared):
        warm = options | {"warm_start": True}
        return wrapping.refitted_path(problem, lambda point: _estimator(point, method, dict(warm)))
    estimator, alphas = _estimator(problem, method, options), problem.lams / len(problem.y)

    def by_descent(X: Any, y: Array, **offsets: Array) -> Array:
        names = "l1_ratio", "precompute", "tol", "max_iter"
        settings = {name: getattr(estimator, name) for name in names}
        return enet_path(X, y, alphas=alphas, check_input=False, **settings, **offsets)[1]

    def by_least_angles(X: Array, y: Array) -> Array:
        settings = {"method": "lasso", "Gram": "auto", "max_iter": estimator.max_iter}
        knots, _, at_knots = lars_path(X, y, alpha_min=alphas[-1], **settings)
        place = np.interp(-alphas, -knots, np.arange(len(knots)))
        before, after = np.floor(place).astype(int), np.ceil(place).astype(int)
        return at_knots[:, before] + (place - before) * (at_knots[:, after] - at_knots[:, before])

    return wrapping.centred_path(problem, by_least_angles if method == "lars" else by_descent)


def _estimator(problem: Composite, method: str, options: dict[str, Any]) -> Any:
    from sklearn import linear_model, svm

    suitable, loss = _methods(problem), problem.loss
    if isinstance(loss, (Logistic, Softmax)):
        return _logistic(problem, method if method in _LOGISTIC else suitable[0], options)
    if isinstance(loss, Squared):
        options |= {"copy_X": problem.intercept}  # It changes X only to centre it.
    if isinstance(loss, Squared) and isinstance(problem.penalty, (L1, ElasticNet)):
        alpha = problem.lam / len(problem.y)  # Its loss is a mean.
        if method in ("gram", "lars") and sp.issparse(problem.X):
            raise Unsupported(f"its method {method} takes dense data")
        if method == "lars":
            problem.penalty_as(L1)
            steps = 100 * min(problem.X.shape)  # It sizes arrays by this.
            return linear_model.LassoLars(
                alpha, fit_intercept=problem.intercept, max_iter=steps, fit_path=False
            )
        options |= {"l1_ratio": l1_share(problem.penalty), "precompute": method == "gram"}
        return linear_model.ElasticNet(alpha, **options)
    method = method if method in suitable else suitable[0]
    if isinstance(loss, Squared):
        return linear_model.Ridge(problem.lam, solver=method, **options)

    assert isinstance(loss, (Hinge, SquaredHinge, Insensitive, SquaredInsensitive))
    wrapping.refuse_intercept(problem)
    options |= {"C": loss.C / problem.lam, "dual": method == "dual"}
    prefix = "squared_" if loss.differentiable else ""
    if isinstance(loss, (Hinge, SquaredHinge)):
        return svm.LinearSVC(loss=f"{prefix}hinge", **options)
    return svm.LinearSVR(epsilon=loss.epsilon, loss=f"{prefix}epsilon_insensitive", **options)


def _logistic(problem: Composite, method: str, options: dict[str, Any]) -> Any:
    import sklearn
    from sklearn.linear_model import LogisticRegression

    l1_ratio, is_multiclass = l1_share(problem.penalty), problem.y.ndim > 1
    penalty = {0.0: "l2", 1.0: "l1"}.get(l1_ratio or 0.0, "elasticnet")
    takers = {"l2": _LOGISTIC, "l1": ("liblinear", "saga"), "elasticnet": ("saga",)}[penalty]
    if is_multiclass and problem.y.shape[1] == 2:
        raise Unsupported("LogisticRegression fits one vector to two classes, not two")
    is_liblinear = method.startswith("liblinear")
    if method not in takers or (is_multiclass and is_liblinear):
        raise Unsupported(f"LogisticRegression's {method} does not take this problem")
    if is_liblinear:
        wrapping.refuse_intercept(problem)

    # `requires` can give it any version, and two of these parameters have been replaced.
    version = tuple(map(int, sklearn.__version__.split(".")[:2]))
    C = 1 / problem.lam if problem.lam else np.inf
    options |= {"alpha": problem.lam} if version >= (1, 10) else {"C": C}
    options |= {"penalty": penalty} if version < (1, 8) else {}
    options |= {"l1_ratio": l1_ratio} if version >= (1, 8) or penalty == "elasticnet" else {}
    name = method.removesuffix("-dual")
    return LogisticRegression(solver=name, dual=name != method, **options)
