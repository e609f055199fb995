"""The methods that factor a matrix, and `auto`, on the shapes and scales that they are for."""

import numpy as np
import pytest
import scipy.sparse as sp

import msbench
from msbench_problems import Dataset
from msbench_problems.formulations.lasso import elastic_net
from msbench_solvers.direct import active_set
from msbench_solvers.kernels import triangular
from support import on_arrays


def test_a_factor_follows_its_matrix_as_columns_come_and_go():
    rng = np.random.default_rng(0)
    X, U, members = rng.standard_normal((40, 15)), np.full((15, 15), np.nan), []
    for j in rng.integers(15, size=200):
        if j in members:
            triangular.remove(U, len(members), members.index(j))
            members.remove(j)
        else:
            triangular.append(U, X[:, members].T @ X[:, j], X[:, j] @ X[:, j])
            members.append(j)
        x = rng.standard_normal(len(members))
        product = X[:, members].T @ X[:, members] @ x
        triangular.solve(U, product)
        np.testing.assert_allclose(product, x, atol=1e-9)


@pytest.mark.parametrize("seed", range(40))
def test_every_point_of_a_drawn_path_meets_the_optimality_conditions(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(2, 60), rng.integers(1, 300)
    X = (rng.standard_normal((n, p)) + rng.choice([0, 3])) * 10.0 ** rng.uniform(-2, 2, p)
    X *= rng.random((n, p)) < rng.choice([0.2, 1])
    X[:, -1] = X[:, 0]
    X[0, 0] += p == 1
    y, share, intercept = rng.standard_normal(n), rng.choice([1, 1, 0.5]), seed % 2 == 1
    data = Dataset(sp.csr_array(X) if seed % 3 == 0 else X, y)
    path = elastic_net(data, share, lam_ratio=1e-3, intercept=intercept, path=25).view
    rows = active_set.active_set(path.arranged("columns"), tol=1e-12)
    for lam, w in zip(path.lams, rows, strict=True):
        residual = y - X @ w[:p] - (w[p] if intercept else 0)
        pull = X.T @ residual / lam - (1 - share) * w[:p]
        assert np.abs(pull - share * np.sign(w[:p]))[w[:p] != 0].max(initial=0) < 1e-6
        assert np.abs(pull).max() < share + 1e-6
        assert not intercept or abs(residual.sum()) < 1e-8


def test_auto_goes_on_by_descent_where_the_working_set_outgrows_its_room(monkeypatch):
    monkeypatch.setattr(active_set, "MOST_FEATURES", 60)
    arguments = "problem=lasso", "data.n=80", "data.p=300", "problem.lam_ratio=0.01"
    assert msbench.solve(*arguments, "problem.path=10").status == "solved"
    assert msbench.solve(*arguments).status == "solved"
    with pytest.raises(msbench.InputError, match="over 60 features"):
        msbench.solve(*arguments, "solver=active_set")


def test_raw_features_are_solved_and_get_a_bound():
    r = np.random.default_rng(0)
    X = (500 + 30 * r.standard_normal((1000, 200))).round()
    y = np.sign(r.standard_normal(1000) + (X[:, 0] - 500) / 30)
    for row in on_arrays(X, y, "problem=svm", "solver=auto,svm_interior_point").itertuples():
        assert (row.status, row.bound) == ("solved", "reference")
        assert row.objective == pytest.approx(419.66397, rel=1e-6)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
def test_wide_data_with_repeated_rows_is_solved_in_its_row_space(storage, intercept):
    rng = np.random.default_rng(0)
    X, y = 50 + 20 * rng.standard_normal((20, 200)), rng.choice([-1.0, 1.0], 20)
    X[1], X[2], y[:2] = X[0], 0.0, (1, -1)
    problems = [{"name": name, "intercept": intercept} for name in ("svm", "svr", "logistic")]
    solvers = ["auto", "cholesky_newton", "svm_interior_point"]
    trials = on_arrays(storage(X), y, problem=problems, solver=solvers)
    assert sorted(trials.status) == ["solved"] * 6 + ["unsupported"] * 3
