"""The methods that factor a matrix, and `auto`, on the shapes and scales that they are for."""

from itertools import islice

import numpy as np
import pytest
import scipy.sparse as sp

import msbench
from msbench_problems import Dataset
from msbench_problems.formulations.glm import logistic
from msbench_problems.formulations.lasso import elastic_net
from msbench_problems.formulations.sparse import group_lasso
from msbench_problems.formulations.svm import svm
from msbench_problems.penalties import ElasticNet
from msbench_solvers.automatic import _choice
from msbench_solvers.coordinate.dual_cd import dual_cd
from msbench_solvers.coordinate.logistic_dual_cd import logistic_dual_cd
from msbench_solvers.direct import active_set
from msbench_solvers.kernels import triangular
from msbench_solvers.kernels.column_gram import Columns, fill_gram
from msbench_solvers.kernels.lines import columns
from support import on_arrays


def test_a_factor_follows_its_matrix_as_columns_come_and_go():
    rng = np.random.default_rng(0)
    X, U, members = rng.standard_normal((40, 15)), np.full((15, 15), np.nan), []
    for j in rng.integers(15, size=200):
        if j in members:
            triangular.remove(U, len(members), members.index(j))
            members.remove(j)
        else:
            size, others = len(members), [k for k in range(15) if k not in members and k != j]
            members += [j, *others[: rng.choice([0, 0, 9])]]
            U[: len(members), size : len(members)] = X[:, members].T @ X[:, members[size:]]
            triangular.extend(U, size, len(members), np.empty(15))
        x = rng.standard_normal(len(members))
        product = X[:, members].T @ X[:, members] @ x
        triangular.solve(U, product)
        np.testing.assert_allclose(product, x, atol=1e-9)


@pytest.mark.parametrize("is_centred", [False, True])
@pytest.mark.parametrize("kind", ["dense", "half full", "sparse", "ones"])
def test_a_gram_matrix_that_grows_is_that_of_the_plain_formula(kind, is_centred):
    rng = np.random.default_rng(0)
    X, weights = 3 + rng.standard_normal((5000, 60)), rng.random(5000)
    X[:, 1:] *= rng.random((5000, 59)) < {"dense": 1, "half full": 0.5}.get(kind, 0.05)
    if kind == "ones":
        X, weights = 1.0 * (X != 0), np.ones(5000)
    chosen, gram = np.append(rng.permutation(np.arange(1, 60))[:39], 0), np.full((50, 50), np.nan)
    lines = columns(X if kind == "dense" else sp.csc_array(X))
    own = Columns(lines, chosen, weights, is_centred, np.empty(40))
    for first, size in (0, 1), (1, 25), (25, 40):
        fill_gram(own, first, size, gram)
    A = X[:, chosen] - is_centred * np.average(X[:, chosen], axis=0, weights=weights)
    np.testing.assert_allclose(gram[:40, :40], A.T @ (weights[:, None] * A), atol=1e-8)


def drawn(seed):
    """Columns of any scale and offset, of which two are the same, and a target."""
    rng = np.random.default_rng(seed)
    n, p = rng.integers(2, 60), rng.integers(1, 300)
    X = (rng.standard_normal((n, p)) + rng.choice([0, 3])) * 10.0 ** rng.uniform(-2, 2, p)
    X *= rng.random((n, p)) < rng.choice([0.2, 1])
    X[:, -1] = X[:, 0]
    X[0, 0] += p == 1
    return X, rng.standard_normal(n), rng.choice([1, 1, 0.5]), seed % 2 == 1


@pytest.mark.parametrize("seed", range(20))
def test_every_point_of_a_drawn_logistic_path_meets_the_optimality_conditions(seed):
    X, y, share, intercept = drawn(seed)
    p, y = X.shape[1], np.where(y > np.median(y), 1.0, -1.0)
    data, penalty = Dataset(X, y), msbench.choice(ElasticNet, l1_ratio=float(share))
    path = logistic(data, penalty, None, 1e-2, intercept, path=25).view
    rows = active_set.active_set(path.arranged("columns"), tol=1e-13)
    for lam, w in zip(path.lams, rows, strict=True):
        residual = y / (1 + np.exp(y * (X @ w[:p] + (w[p] if intercept else 0))))
        pull = X.T @ residual / lam - (1 - share) * w[:p]
        assert np.abs(pull - share * np.sign(w[:p]))[w[:p] != 0].max(initial=0) < 1e-4
        assert np.abs(pull).max() < share + 1e-4
        assert not intercept or abs(residual.sum()) < 1e-5


@pytest.mark.parametrize("seed", range(20))
def test_every_point_of_a_drawn_group_path_meets_the_optimality_conditions(seed):
    X, y, _, intercept = drawn(seed)
    p = X.shape[1]
    labels = np.random.default_rng(seed).integers(1 + p // 4, size=p)
    path = group_lasso(Dataset(X, y), labels.tolist(), None, 1e-2, intercept, path=25).view
    rows = active_set.active_set(path.arranged("columns"), tol=1e-12)
    for lam, w in zip(path.lams, rows, strict=True):
        pull = X.T @ (y - X @ w[:p] - (w[p] if intercept else 0)) / lam
        for group in (labels == label for label in np.unique(labels)):
            assert np.linalg.norm(pull[group]) < 1 + 1e-5
            if norm := np.linalg.norm(w[:p][group]):
                assert np.abs(pull[group] - w[:p][group] / norm).max() < 1e-4


@pytest.mark.parametrize(("problem", "method"), [(svm, dual_cd), (logistic, logistic_dual_cd)])
def test_a_gauge_gives_the_gap_that_the_certificate_proves(problem, method):
    rng = np.random.default_rng(0)
    instance = problem(Dataset(rng.standard_normal((50, 20)), rng.choice([-1, 1], 50)))
    for answer in islice(method(instance.view, rng), 2, 6):
        objective, gap = answer.gauge()
        assert objective == pytest.approx(instance.scorer.objective(answer.w), rel=1e-12)
        assert max(objective - gap, 0) == pytest.approx(instance.scorer.lower_bound(answer))


@pytest.mark.parametrize("seed", range(40))
def test_every_point_of_a_drawn_path_meets_the_optimality_conditions(seed):
    X, y, share, intercept = drawn(seed)
    p, data = X.shape[1], Dataset(sp.csr_array(X) if seed % 3 == 0 else X, y)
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
    monkeypatch.setattr(_choice, "MOST_FEATURES", 60)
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
    solvers = ["auto", "active_set", "svm_interior_point"]
    trials = on_arrays(storage(X), y, problem=problems, solver=solvers)
    assert sorted(trials.status) == ["solved"] * 6 + ["unsupported"] * 3
