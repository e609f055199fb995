"""Optima far below the start, penalties near rounding or infinite, huge counts and one sample.

Every solver that takes a problem runs on it. A slow one may miss the target, but none may fail,
and none may be called solved anywhere but at the optimum.
"""

import importlib.util
import json
import math

import numpy as np
import pytest
import scipy.sparse as sp

import msbench
from exact import Exact
from msbench import InputError, solver
from msbench.plugins.registry import Registry
from msbench_problems import Dataset
from support import PEERS, inline, on_arrays, write

TOL = 1e-6
OURS = sorted(set(Registry.load().names("solver")) - {*PEERS, "sklearn"})
#: The solvers that compile nothing, and a few that the other quick tests compile anyway.
QUICK = ["cd", "dual_cd", "fista", "homotopy", "lbfgs", "newton", "sparsa", "working_set"]


def _weighted_lasso():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((12, 5)), rng.standard_normal(12)
    weights = [1e-12, 1e12, 1e-6, 1e6, 1.0]
    problem = {"name": "lasso", "lam": 0.1, "weights": weights, "intercept": True}
    return X, y, problem, Exact.of(X, y, problem).optimum()[1], {"cd", "fista", "working_set"}


def _counts(scale):
    """The model fits exactly, so each prediction is log y."""
    y = scale * np.array([1.0, 2.0, 4.0])
    problem, optimum = {"name": "poisson", "intercept": True}, np.sum(y - y * np.log(y))
    return [[0], [1], [2]], y, problem, optimum, {"lbfgs", "newton", "sparsa", "working_set"}


SEPARABLE = [[1, 1], [1, 2], [-1, -1.5], [0.5, 0]], [1, 1, -1, 1]
LASSO, PLAIN = {"name": "lasso", "lam": 1}, {"cd", "fista", "sparsa", "working_set"}
#: X, y, the problem, its optimum, and the solvers that must reach it.
CASES = {
    "C 1e8": (*SEPARABLE, {"name": "svm", "C": 1e8}, 2, {"dual_cd"}),
    "C 1e10": (*SEPARABLE, {"name": "svm", "C": 1e10}, 2, {"dual_cd"}),
    "tiny lam": ([[1, 2]], [2], LASSO | {"lam": 1e-9}, 1e-9, {"homotopy", "working_set"}),
    "weights far apart": _weighted_lasso(),
    "infinite weight": (np.eye(2), [3, 3], LASSO | {"weights": [math.inf, 1]}, 7, PLAIN),
    "only infinite weights": (np.eye(2), [3, 3], LASSO | {"weights": [math.inf] * 2}, 9, PLAIN),
    "infinite weight, lam 0": (
        np.eye(2),
        [3, 3],
        LASSO | {"lam": 0, "weights": [math.inf, 1]},
        4.5,
        PLAIN,
    ),
    "large counts": _counts(1e3),
    "huge counts": _counts(1e15),
    "one sample": ([[2, 1]], [3], LASSO, 1.375, PLAIN),
    "one sample, ridge": ([[2, 1]], [3], {"name": "ridge"}, 0.75, PLAIN),
}


def check(trials, optimum, must_solve):
    taken = trials[trials.status != "unsupported"]
    shown = taken[["solver", "status", "objective", "error", "message"]].to_string()
    solved = taken[taken.status == "solved"]
    assert set(taken.status) <= {"solved", "finished", "timeout"}, shown
    assert set(solved.solver) >= must_solve, shown
    assert set(taken.bound.dropna()) == {"reference"}, shown  # A killed trial has none.
    np.testing.assert_allclose(solved.objective, optimum, rtol=TOL)
    np.testing.assert_allclose(taken.lower_bound.dropna(), optimum, rtol=TOL / 10)


@pytest.mark.parametrize("case", CASES)
def test_the_main_solvers(case):
    X, y, problem, optimum, must_solve = CASES[case]
    check(on_arrays(X, y, "stop.steps=500", problem=problem, solver=QUICK), optimum, must_solve)


@pytest.mark.slow
@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
@pytest.mark.parametrize("case", CASES)
def test_every_solver_of_ours(case, storage):
    X, y, problem, optimum, must_solve = CASES[case]
    X = storage(np.array(X, float))
    check(on_arrays(X, y, "stop.steps=500", problem=problem, solver=OURS), optimum, must_solve)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_every_peer(case):
    """They run under supervision, since a black box that cannot converge may never return."""
    X, y, problem, optimum, _ = CASES[case]
    peers = [*PEERS, "sklearn"]
    results = msbench.run(
        "stop.time=2", "cluster.workers=1", data=Dataset(X, y), problem=problem, solver=peers
    )
    has_cyanure = importlib.util.find_spec("cyanure") is not None
    must_solve = {"cyanure"} if has_cyanure and case.startswith("one sample") else set()
    check(results.trials, optimum, must_solve)


@pytest.mark.parametrize("solvers", [QUICK, pytest.param(OURS, marks=pytest.mark.slow)])
def test_a_penalty_near_rounding_on_real_data(solvers):
    problem = LASSO | {"lam": 1e-12, "intercept": True}
    trials = inline("data=diabetes", "stop.steps=2000", problem=problem, solver=solvers)
    check(trials, 631992.8928, PLAIN)


@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
@pytest.mark.parametrize("name", ["lasso", "logistic", "svr"])
def test_offsets_that_the_intercept_absorbs_leave_the_bound_alone(name, storage):
    rng = np.random.default_rng(0)
    X, y = rng.integers(-9, 9, (20, 3)).astype(float), rng.choice([-1.0, 1.0], 20)
    problem = {"name": name, "intercept": True} | ({} if name == "svr" else {"lam": 3})
    chosen = "stop.steps=1", "solver=dual_cd" if name == "svr" else "solver=fista"
    [near] = on_arrays(storage(X), y, *chosen, problem=problem).lower_bound
    far_y = y if name == "logistic" else y + 1e10
    [far] = on_arrays(storage(X + 1e10), far_y, *chosen, problem=problem).lower_bound
    assert far == pytest.approx(near, rel=1e-8)


def answering(w):
    @solver
    def fixed(view):
        return w

    return fixed


@pytest.mark.parametrize("lam", [3.0 + 1e-12, 4.0, 1e6])
def test_the_error_is_relative_where_the_null_model_is_optimal(lam):
    problem = LASSO | {"lam": lam}
    [row] = on_arrays(np.eye(2), [3, 3], problem=problem, solver=answering([1.0, 0.0])).itertuples()
    assert row.error == pytest.approx((6.5 + lam - 9) / 9)


@pytest.mark.parametrize("weights", ["[inf,1]", "weights.txt"])
@pytest.mark.parametrize(("name", "optimum"), [("lasso", 7), ("norm_regression", 6)])
def test_an_infinite_weight_from_the_config(name, optimum, weights):
    write("weights.txt", "inf\n1\n")
    arguments = f"problem={name}", "problem.lam=1", f"problem.weights={weights}"
    solvers = "solver=cd,working_set" if name == "lasso" else "solver=admm,cvxpy"
    trials = on_arrays(np.eye(2), [3, 3], *arguments, solvers)
    assert set(trials.status) == {"solved"}
    np.testing.assert_allclose(trials.objective, optimum, rtol=TOL)
    json.dumps(list(trials["problem.weights"]), allow_nan=False)


@pytest.mark.parametrize(("first", "status"), [(0.0, "solved"), (1e-12, "finished")])
def test_an_infinite_weight_allows_only_zero(first, status):
    problem = LASSO | {"weights": [math.inf, 1]}
    trials = on_arrays(np.eye(2), [3, 3], problem=problem, solver=answering([first, 2.0]))
    assert list(trials.status) == [status]


def test_lam_ratio_ignores_a_feature_of_infinite_weight():
    problem = {"name": "lasso", "lam_ratio": 1 / 3, "weights": [math.inf, 1]}
    trials = on_arrays(np.eye(2), [30, 3], problem=problem, solver="cd")
    assert list(trials.objective) == pytest.approx([452.5])


@pytest.mark.parametrize(
    ("name", "key", "bad"),
    [("lasso", "weights", "nan"), ("lasso", "weights", "-inf"), ("ridge", "sample_weights", "inf")],
)
@pytest.mark.parametrize("in_file", [False, True])
def test_other_weights_that_are_not_finite_are_refused(name, key, bad, in_file):
    given = write("weights.txt", f"{bad}\n1\n") if in_file else f"[{bad},1]"
    with pytest.raises(InputError, match=f"problem.{key}"):
        on_arrays(np.eye(2), [3, 3], f"problem={name}", f"problem.{key}={given}", "solver=cd")
