"""The problems of `reference.py` that each solver must take, so that declining them is a failure.

Each is meant with and without an intercept, unless `_without_intercept` says otherwise.
"""

from reference import PROBLEMS


def _both(*names):
    return {*names} | ({f"{name} with intercept" for name in names} & PROBLEMS.keys())


def _without_intercept(names):
    return {name for name in names if not name.endswith(" with intercept")}


_LASSO = _both("lasso", "weighted lasso", "least squares")
_RIDGE = _both("ridge", "weighted ridge")
_HINGE, _SQUARED_HINGE = _both("svm", "svr"), _both("squared svm", "squared svr")
_L2_ONE_TARGET = _RIDGE | _SQUARED_HINGE | _both("l2 logistic")
_L2 = _L2_ONE_TARGET | _both("none softmax", "l2 softmax")
_L1_ONE_TARGET = _LASSO | _both("l1 logistic")
_ELASTIC = _both("elastic net", "elastic logistic")
_L1 = _L1_ONE_TARGET | _both("l1 softmax")
#: Poisson's gradient has no Lipschitz constant, so the sets above leave it out.
_POISSON, _L1_POISSON = _both("poisson"), _both("l1 poisson")
_SMOOTH_SEPARABLE = _L1 | _ELASTIC | _L2 | _POISSON | _L1_POISSON
_SMOOTH_ONE_TARGET = _L1_ONE_TARGET | _ELASTIC | _L2_ONE_TARGET | _POISSON | _L1_POISSON
_GROUPS, _NUCLEAR = _both("group lasso", "group_l1 softmax"), _both("nuclear")
_KINKED = _HINGE | {"multiclass svm"}

MUST_TAKE = {
    "adagrad": _SMOOTH_SEPARABLE | _KINKED,
    "admm": _NUCLEAR | {"decomposition"} | {name for name in PROBLEMS if name.startswith("norms")},
    "active_set": _SMOOTH_ONE_TARGET | _both("group lasso"),
    "auto": _SMOOTH_SEPARABLE | _KINKED | _GROUPS | _NUCLEAR,
    "svm_interior_point": _HINGE,
    "block_cd": _both("group lasso"),
    "cd": _L1_ONE_TARGET | _ELASTIC | _L2_ONE_TARGET,
    "cone_program": _NUCLEAR,
    "cvxpy": set(PROBLEMS),
    "dual_cd": _KINKED | _SQUARED_HINGE | _both("ridge") | {"weighted ridge"},
    "fista": _L1 | _ELASTIC | _L2 | _GROUPS | _NUCLEAR,
    "gauss_seidel": {"linear system"},
    "gradient_descent": _L2 | _POISSON,
    "homotopy": _L1 | _L1_POISSON | _GROUPS,
    "inexact_cd": _L2_ONE_TARGET | _POISSON,
    "interior_point": {"nonnegative", "monotone", "unit_box"},
    "lbfgs": _L2 | _POISSON,
    "logistic_dual_cd": _both("l2 logistic"),
    "maxmin": _NUCLEAR,
    "minmax": _NUCLEAR,
    "multistage": _L1_ONE_TARGET | _L1_POISSON,
    "newton": _L2 | _POISSON,
    "projected_gradient": _without_intercept(_RIDGE | _HINGE | _SQUARED_HINGE)
    | _NUCLEAR
    | {"linear system"},
    "proximal_gradient": _SMOOTH_SEPARABLE | _GROUPS | _NUCLEAR,
    "quasi_newton": _L2 | _POISSON,
    "sag": _L2,
    "saga": _L1 | _L2,
    "sgd": _SMOOTH_SEPARABLE | _KINKED,
    "sign_gradient": _L2,
    "sklearn": _both("lasso", "least squares", "ridge", "l1 logistic", "l2 logistic")
    | _ELASTIC
    | _both("none softmax", "l1 softmax", "l2 softmax")
    | _without_intercept(_RIDGE | _HINGE | _SQUARED_HINGE),
    "sparsa": _SMOOTH_SEPARABLE | _GROUPS | _NUCLEAR,
    "subgradient": _SMOOTH_SEPARABLE | _KINKED | _GROUPS | _NUCLEAR,
    "svrg": _L1 | _L2,
    "truncated_gradient": _L1 | _L1_POISSON,
    "working_set": _SMOOTH_ONE_TARGET,
}
#: The solvers that take none of those problems, by a problem that they must take instead.
OTHER_PROBLEMS = {
    "aggregation": ["greedy_q"],
    "recovery": ["foba", "fully_corrective", "omp", "structured_greedy"],
    "threshold": ["burnashev_zigangirov", "passive", "robust_search"],
    "tsybakov": ["adaptive_gd", "epoch_gd", "finite_differences", "projected_sgd", "sign_descent"],
}
