"""Small inputs with answers worked out by hand, for every solver that takes them."""

import numpy as np
import pytest
import scipy.sparse as sp

from support import STORAGE, on_arrays

LASSO, SVM = {"name": "lasso"}, {"name": "svm"}
CASES = {
    "zero column": ([[1, 0], [-1, 0]], [1, -1], LASSO | {"lam": 0.5}, 0.4375),
    "all zero": ([[0, 0], [0, 0]], [0, 0], LASSO, 0),
    "constant target": ([[1], [2], [4]], [0.1] * 3, LASSO | {"intercept": True}, 0),
    "start is just optimal": ([[1], [-1]], [1, -1], LASSO | {"lam": 2}, 1),
    "start is optimal": ([[1], [-1]], [1, -1], LASSO | {"lam": 4}, 1),
    "intercept": ([[1], [2]], [10, 11], LASSO | {"lam_ratio": 0.5, "intercept": True}, 0.1875),
    "far target": ([[1], [2]], [1010, 1011], LASSO | {"lam_ratio": 0.5, "intercept": True}, 0.1875),
    "one zero weight": (np.eye(2), [3, 3], LASSO | {"lam": 1, "weights": [0, 1]}, 2.5),
    "all zero weights": (np.eye(2), [3, 3], LASSO | {"lam": 1, "weights": [0, 0]}, 0),
    "zero row": ([[1], [0], [-1]], [1, 1, -1], SVM, 1.5),
    "svm intercept": ([[9], [11]], [-1, 1], SVM | {"intercept": True}, 0.5),
}
#: These must take every case of their problem.
CORE = {
    "lasso": {"active_set", "auto", "cd", "fista", "working_set"},
    "svm": {"auto", "dual_cd", "svm_interior_point"},
}
#: Methods with no linear rate are held to progress, in test_every_solver.py.
FAST = [
    "active_set",
    "auto",
    "cd",
    "dual_cd",
    "fista",
    "homotopy",
    "multistage",
    "proximal_gradient",
    "sklearn",
    "svm_interior_point",
    "working_set",
]


def check(X, y, problem, optimum):
    trials = on_arrays(X, y, "stop.tol=1e-9", "stop.time=5", problem=problem, solver=FAST)
    taken = trials[trials.status != "unsupported"]
    assert set(taken.solver) >= CORE[problem["name"]]
    assert set(taken.status) == {"solved"}, taken[["solver", "status", "message"]]
    assert set(taken.bound) == {"reference"}
    np.testing.assert_allclose(taken.objective, optimum, rtol=1e-8, atol=1e-12)
    return taken


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize("case", CASES)
def test_known_optimum(case, storage):
    X, y, problem, optimum = CASES[case]
    taken = check(STORAGE[storage](np.array(X, float)), y, problem, optimum)
    if case.startswith("start is"):
        assert set(taken.steps) == {1}


@pytest.mark.parametrize("storage", [sp.csr_array, sp.csc_array])
def test_repeated_sparse_entries_add_up(storage):
    starts = [0, 2, 2] if storage is sp.csr_array else [0, 2]
    X = storage(([1.0, 1.0], [0, 0], starts), shape=(2, 1))
    check(X, [4, 0], LASSO | {"lam": 1}, 1.875)


@pytest.mark.parametrize("offset", [1e3, 1e10, 1e13])
def test_an_offset_in_the_target_buys_no_slack(offset):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((60, 15)), np.round(3 * rng.standard_normal(60))
    arguments = ("problem=lasso", "problem.intercept=true", "problem.lam=9", "stop.steps=300")
    [best] = on_arrays(X, y, *arguments, "solver=cd", "stop.tol=1e-12").objective
    trials = on_arrays(X, y + offset, *arguments, "solver=cd,fista,working_set")
    assert np.all(trials.objective - best <= (trials.error + 1e-12) * best)
    assert offset > 1e10 or set(trials.status) == {"solved"}
