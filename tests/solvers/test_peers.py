"""Other libraries, and benchopt's files, solve our objective."""

import sys
from typing import get_args

import numpy as np
import pytest
import scipy.sparse as sp

import msbench
from msbench.plugins.registry import Registry
from msbench_problems import Composite, arrays
from msbench_problems.losses import Squared
from msbench_problems.penalties import L1
from reference import PROBLEMS, make_data, optimum
from support import PEERS, SMALL, inline, on_arrays, write

#: The least number of the reference problems that each must take.
TAKES = {
    "adelie": 30,
    "glmnet": 30,
    "celer": 7,
    "cyanure": 8,
    "lbfgsb": 20,
    "liblinear": 10,
    "rehline": 2,
    "skglm": 14,
}


def require(peer):
    if peer not in ("adelie", "glmnet", "lbfgsb"):  # msbench fetches the first two itself.
        pytest.importorskip(peer)


@pytest.mark.slow
@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
@pytest.mark.parametrize("peer", PEERS)
def test_each_peer_solves_our_objective(peer, storage):
    require(peer)
    taken = 0
    for name, problem in PROBLEMS.items():
        X, y = make_data(name)
        # LIBLINEAR stops after 300 sweeps, so the target is one that it can reach.
        [row] = on_arrays(storage(X), y, "stop.tol=1e-3", problem=problem, solver=peer).itertuples()
        if row.status != "unsupported":
            assert row.status == "solved", (name, row.message, row.error)
            assert "failed" not in row.message, (name, row.message)
            assert row.objective == pytest.approx(optimum(name, X, y), rel=1e-3)
            taken += 1
    assert taken >= TAKES[peer] - 2 * (storage is sp.csr_array and peer == "skglm")


@pytest.mark.slow
@pytest.mark.parametrize("peer", ["adelie", "celer", "glmnet", "liblinear", "skglm", "sklearn"])
def test_every_method_that_competes_solves_our_objective_with_nothing_deprecated(peer):
    require(peer)
    problems = [
        {"name": "lasso"},
        {"name": "ridge"},
        {"name": "logistic", "lam": 10},
        {"name": "logistic", "penalty": "l1", "lam_ratio": 0.2},
        {"name": "svm", "loss": "squared_hinge", "C": 0.05},
        {"name": "group_lasso", "groups": [2, 0, 1, 0, 2, 1]},
    ]
    annotation = Registry.load().get("solver", peer).parameters["method"].annotation
    methods = set(get_args(annotation)) - {"best"}
    solver = {"name": peer, "method": sorted(methods)}
    data = "data.n=60", "data.p=6", "problem.intercept=false,true"
    trials = msbench.run(*data, problem=problems, solver=solver).trials
    taken = trials[trials.status != "unsupported"]
    for row in taken.itertuples():
        assert row.status == "solved", (row.label, row.message, row.error)
        assert "Warning" not in row.output, (row.label, row.output)
    assert set(taken["solver.method"]) == methods


@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
@pytest.mark.parametrize("order", ["rows", "columns"])
def test_a_library_is_handed_the_features_without_the_intercept(storage, order):
    X = np.array([[1.0, 0, 1], [0, 0, 1], [3, 4, 1]])
    view = Composite(storage(X), np.ones(3), Squared(), L1(np.ones(3)), 1.0, intercept=True)
    features = view.arranged(f"{order} features").features
    assert np.array_equal(arrays.dense(features), X[:, :2])
    if storage is np.array:
        assert features.flags["C" if order == "rows" else "F"]
    else:
        assert type(features) is (sp.csr_matrix if order == "rows" else sp.csc_matrix)
    pairs, starts = view.arranged(f"{order} pairs").features
    assert pairs["index"].tolist() == [1, 3, -1, 3, -1, 1, 2, 3, -1]
    assert (pairs["value"][5:8].tolist(), starts.tolist()) == ([3, 4, 1], [0, 3, 5])


@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
@pytest.mark.parametrize("order", ["rows", "columns"])
@pytest.mark.parametrize(("share", "is_sparse"), [(0.02, True), (0.25, None), (0.9, False)])
def test_compact_storage_follows_the_share_of_nonzeros(storage, order, share, is_sparse):
    rng = np.random.default_rng(0)
    X = rng.random((300, 270)) * (rng.random((300, 270)) < share)
    view = Composite(storage(X), np.ones(300), Squared(), L1(np.ones(270)), 1.0)
    compact, dense = (view.arranged(f"{order} {word}").X for word in ("compact", "dense"))
    assert sp.issparse(compact) == (storage is sp.csr_array if is_sparse is None else is_sparse)
    assert np.array_equal(arrays.dense(compact), X)
    assert np.array_equal(dense, X)
    assert dense.flags["C" if order == "rows" else "F"]


@pytest.mark.slow
@pytest.mark.parametrize("peer", PEERS)
def test_each_peer_passes_the_conformance_suite(peer):
    require(peer)
    assert msbench.check(Registry.load().get("solver", peer).function)


@pytest.mark.slow
def test_skglm_finds_a_stationary_point_of_our_concave_penalties():
    require("skglm")
    trials = inline(
        "problem=nonconvex", "problem.penalty=mcp,scad", "data.standardize=true", "solver=skglm"
    )
    assert set(trials.status) == {"solved"}


@pytest.mark.slow
def test_glmnet_declines_a_constant_column_which_it_would_leave_out():
    X = np.array([[1.0, 1], [1, 2], [1, 3]])
    [row] = on_arrays(X, [1, 2, 4], problem="lasso", solver="glmnet").itertuples()
    assert row.status == "unsupported"
    assert "constant columns" in row.message


def test_a_missing_library_is_unsupported_with_a_hint(monkeypatch):
    monkeypatch.setitem(sys.modules, "celer", None)
    [row] = inline(*SMALL, "solver=celer").itertuples()
    assert row.status == "unsupported"
    assert "pip install celer" in row.message


HEADER = """
    from benchopt import BaseSolver, safe_import_context
    with safe_import_context() as import_ctx:
        import numpy as np
        from benchmark_utils import soft
"""
FILES = {
    "lasso": """
    class Solver(BaseSolver):
        name = "cd"
        sampling_strategy = "callback"
        parameters = {"scale, unused": [(1.0, "a"), (0.5, "b")], "quit": [False, True]}

        def skip(self, X, y, lmbd, fit_intercept):
            return self.quit, "asked to"

        def set_objective(self, X, y, lmbd, fit_intercept):
            self.X, self.y = np.c_[X, np.ones((len(y), int(fit_intercept)))], y
            self.lam = np.append(np.full(X.shape[1], lmbd), [0] * fit_intercept)

        def warm_up(self):
            self.run_once()

        def run(self, callback):
            self.w, step = 0 * self.lam, self.scale / np.linalg.norm(self.X, 2) ** 2
            while callback():
                gradient = self.X.T @ (self.X @ self.w - self.y)
                self.w = soft(self.w - step * gradient, step * self.lam)

        def get_result(self):
            return dict(beta=self.w)
    """,
    "logistic": """
    class Solver(BaseSolver):
        name = "Python-GD"

        def set_objective(self, X, y, lmbd):
            self.A, self.lmbd = X * y[:, None], lmbd

        def run(self, n_iter):
            w = np.zeros(self.A.shape[1])
            step = 1 / (np.linalg.norm(self.A, 2) ** 2 / 4 + self.lmbd)
            for _ in range(n_iter):
                w -= step * (self.lmbd * w - self.A.T @ (1 / (1 + np.exp(self.A @ w))))
            self.w = w

        def get_result(self):
            return self.w
    """,
    "svm": """
    class Solver(BaseSolver):
        name = "svc"
        stopping_strategy = "tolerance"

        def set_objective(self, X, y, C):
            self.X, self.y, self.C = X, y, C

        def run(self, tol):
            from sklearn.svm import LinearSVC
            model = LinearSVC(C=self.C, loss="hinge", fit_intercept=False, tol=tol, max_iter=10**6)
            self.w = model.fit(self.X, self.y).coef_[0]

        def get_result(self):
            return dict(beta=self.w)
    """,
    "mcp": """
    class Solver(BaseSolver):
        name = "firm"

        def set_objective(self, X, y, lmbd, gamma):
            self.X, self.y, self.lmbd, self.gamma = X, y, lmbd, gamma

        def run(self, n_iter):
            X, n = self.X, len(self.y)
            w, step = np.zeros(X.shape[1]), n / np.linalg.norm(X, 2) ** 2
            for _ in range(n_iter):
                v = w - step * X.T @ (X @ w - self.y) / n
                inner = soft(v, step * self.lmbd) / (1 - step / self.gamma)
                w = np.where(abs(v) > self.gamma * self.lmbd, v, inner)
            self.w = w

        def get_result(self):
            return dict(beta=self.w)
    """,
}


@pytest.mark.slow
def test_benchopt_files_run_unchanged():
    require("benchopt")
    write("bench/benchmark_utils/__init__.py", "soft = lambda v, t: v - v.clip(-t, t)")
    files = [write(f"bench/solvers/{name}.py", HEADER + text) for name, text in FILES.items()]
    problems = [
        {"name": "lasso", "intercept": [False, True]},
        "logistic",
        "svm",
        {"name": "nonconvex", "penalty": "mcp"},
    ]
    solvers = "solver=benchopt_cd,Python-GD,svc,firm"
    trials = msbench.run(*SMALL[1:], solvers, problem=problems, plugins=files).trials
    ran = trials[trials.status != "unsupported"]
    assert set(ran.status) == {"solved"}, ran.message
    pairs = [
        *[("lasso", "benchopt_cd")] * 4,
        ("logistic", "Python-GD"),
        ("nonconvex", "firm"),
        ("svm", "svc"),
    ]
    assert sorted(zip(ran.problem, ran.solver, strict=True)) == pairs
    assert "asked to" in set(trials.message)


@pytest.mark.slow
def test_a_user_chooses_the_layout_that_a_benchopt_solver_is_given():
    require("benchopt")
    write(
        "looks.py",
        """
        from benchopt import BaseSolver

        class Solver(BaseSolver):
            name, sampling_strategy = "looks", "run_once"

            def set_objective(self, X, y, lmbd, fit_intercept):
                print(X.flags.c_contiguous, X.flags.f_contiguous)
                self.w = [0.0] * (X.shape[1] + 1)

            def run(self, _):
                pass

            def get_result(self):
                return self.w
        """,
    )
    chosen = "plugins=[looks.py]", "solver=looks", "solver.layout=rows,columns"
    trials = msbench.run(*SMALL, *chosen, "problem.intercept=true").trials
    printed = trials.set_index("solver.layout").output.map(lambda text: text.splitlines()[-1])
    assert printed.to_dict() == {"rows": "True False", "columns": "False True"}
