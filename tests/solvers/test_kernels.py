from itertools import islice, permutations

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.stats import chisquare
from threadpoolctl import threadpool_limits

from msbench_problems import Dataset
from msbench_problems.formulations.lasso import lasso
from msbench_problems.losses import Logistic
from msbench_solvers.coordinate.cd import cd
from msbench_solvers.coordinate.working_set import working_set
from msbench_solvers.kernels import products, quadratic
from msbench_solvers.kernels.fused import fusing_pays, look_ahead
from msbench_solvers.kernels.lines import columns, rows
from msbench_solvers.kernels.screening import Screen
from msbench_solvers.kernels.shuffle import seed_from, shuffle
from msbench_solvers.kernels.sketch import Sketch
from support import inline, on_arrays


@pytest.mark.parametrize("storage", [np.array, sp.csr_array, sp.csc_array])
@pytest.mark.parametrize("lines_of", [rows, columns])
def test_lines_agree_with_numpy(storage, lines_of):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((37, 23)) * (rng.random((37, 23)) < 0.3)
    lines, A = lines_of(storage(X)), X if lines_of is rows else X.T
    vector, factors, out = rng.random(A.shape[1]), rng.random(len(A)), np.empty(len(A))
    products.dots(lines, np.arange(len(out)), vector, out)
    np.testing.assert_allclose(out, A @ vector)
    products.squared_norms(lines, out)
    np.testing.assert_allclose(out, (A**2).sum(axis=1))
    expected = vector + factors @ A
    products.combine(lines, np.arange(len(A)), factors, vector)
    np.testing.assert_allclose(vector, expected)


def test_shuffle_is_uniform():
    state, counts = seed_from(np.random.default_rng(0)), dict.fromkeys(permutations(range(4)), 0)
    for _ in range(12_000):
        order = np.arange(4, dtype=np.uint32)
        shuffle(order, 4, state)
        counts[tuple(order)] += 1
    assert chisquare(list(counts.values())).pvalue > 1e-3


def test_cd_follows_the_textbook_update():
    rng = np.random.default_rng(1)
    X, y, lam = rng.standard_normal((20, 8)), rng.standard_normal(20), 1.5
    w = np.zeros(8)
    for found in islice(cd(lasso(Dataset(X, y), lam=lam).view, rng), 5):
        for j in range(8):
            pull = X[:, j] @ (y - X @ w + X[:, j] * w[j])
            w[j] = np.sign(pull) * max(abs(pull) - lam, 0) / (X[:, j] @ X[:, j])
        np.testing.assert_allclose(found, w, atol=1e-13)


@pytest.mark.parametrize("scale", [1e-20, 1.0, 1e20])
def test_float32_copies_cost_no_accuracy_at_any_scale(scale):
    rng = np.random.default_rng(2)
    X, y = np.linalg.qr(rng.standard_normal((300, 200)))[0], rng.standard_normal(300)
    exact = np.sign(X.T @ y) * np.maximum(np.abs(X.T @ y) - 0.5, 0)
    *_, w = islice(working_set(lasso(Dataset(scale * X, y), lam=0.5 * scale).view), 8)
    np.testing.assert_allclose(scale * w, exact, atol=1e-13)


@pytest.mark.parametrize("data", ["gaussian", "sparse_text"])
def test_working_set_grows_to_a_large_support(data):
    sizes = ("data.n=300", "data.p=1500", "problem.lam_ratio=0.01", "problem.intercept=true,false")
    trials = inline("problem=lasso", *sizes, "solver=working_set", "stop.tol=1e-9", data=data)
    assert set(trials.status) == {"solved"}
    assert trials.nonzeros.min() > 100


@pytest.mark.parametrize("storage", [np.array, sp.csc_array])
def test_a_compressed_model_has_the_same_curvature(storage):
    rng = np.random.default_rng(3)
    A = (rng.standard_normal((200, 6)) * (rng.random((200, 6)) < 0.4)).astype(np.float32)
    A[:, 4], A[:, 5] = A[:, 0], 0
    norms, moved = rng.random(6), rng.standard_normal(6)
    model = quadratic.Model(columns(storage(A)), norms, None, None, 1.0, None, None, None)
    small, fit = quadratic.compressed(model, len(A), moved)
    factor = small.columns.values
    np.testing.assert_allclose(factor @ factor.T, A.T @ A, atol=1e-4)
    np.testing.assert_allclose(factor @ fit, A.T @ A @ (norms * moved), atol=1e-4)


def test_a_feature_that_the_screen_skips_is_found_by_a_later_pass():
    problem = lasso(Dataset(np.eye(1000), np.ones(1000)), lam=1.0).view
    screen, derivative = Screen(problem.X, problem.penalty, 1.0), np.linspace(1.01, 0, 1000)
    assert 999 not in screen.choose(np.zeros(1000), derivative)
    derivative[999] = 5.0
    found = [999 in screen.choose(np.zeros(1000), derivative) for _ in range(4)]
    assert found == [False, False, False, True]


@pytest.mark.parametrize("storage", [np.array, sp.csc_array])
def test_working_set_solves_tall_data_with_dependent_columns(storage):
    rng = np.random.default_rng(4)
    levels = (rng.integers(5, size=(3000, 1)) + (rng.random((3000, 8)) < 0.05)) % 5
    X = np.eye(5)[levels].reshape(3000, -1)
    y = X @ rng.standard_normal(40) + rng.standard_normal(3000)
    settings = ("problem.lam_ratio=1e-4", "solver=working_set", "stop.tol=1e-9", "stop.steps=12")
    assert list(on_arrays(storage(X), y, "problem=lasso", *settings).status) == ["solved"]


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("scale", [1e-100, 1.0, 1e100])
def test_a_sketch_errs_by_at_most_half_a_level_an_entry(scale, threads):
    rng = np.random.default_rng(5)
    A = rng.standard_normal((41, 67)) * np.logspace(-100, 100, 41)[:, None]
    A[3], A[4] = 0, -np.abs(A[4])
    first, second = scale * rng.standard_normal((2, 67))
    exact, rough = np.full((2, 41), np.nan)
    with threadpool_limits(threads):
        Sketch(A, first, exact).dots(second, rough)
    np.testing.assert_allclose(exact, A @ first)
    assert np.all(np.abs(rough - A @ second) <= np.abs(A).max(axis=1) / 254 * np.abs(second).sum())


def test_working_set_finds_features_that_its_sketch_cannot_see():
    rng = np.random.default_rng(6)
    X = rng.standard_normal((400, 2700))
    y = X[:, :30].sum(axis=1)
    X[:, :15] += 1e4  # These round to constants.
    settings = ("problem.lam_ratio=0.02", "problem.intercept=true", "stop.tol=1e-9")
    [trial] = on_arrays(X, y, "problem=lasso", "solver=working_set", *settings).itertuples()
    assert trial.status == "solved" and trial.nonzeros >= 30


@pytest.mark.parametrize("threads", [1, 2])
def test_a_fused_pass_equals_two_products(threads):
    rng = np.random.default_rng(7)
    X, step, z = rng.standard_normal((31, 9)), rng.standard_normal(9), rng.standard_normal(31)
    y = rng.choice([-1.0, 1.0], 31)
    with threadpool_limits(threads):
        change, gradient = look_ahead(X, Logistic(), y, z, step)
    np.testing.assert_allclose(change, X @ step)
    np.testing.assert_allclose(gradient, X.T @ (-y / (1 + np.exp(y * (z + X @ step)))))


@pytest.mark.parametrize("problem", ["logistic", "poisson", "ridge"])
def test_fused_passes_give_the_iterates_of_plain_ones(problem):
    rng = np.random.default_rng(8)
    X = rng.standard_normal((3000, 100)) * np.logspace(-1, 1, 100)
    y = (X[:, -1] + rng.standard_normal(3000) > 0).astype(float)
    assert fusing_pays(X) and not fusing_pays(sp.csr_array(X))
    fused, plain = (
        on_arrays(A, y, "solver=lbfgs", "stop.steps=15", problem=problem, out=f"{k}")
        for k, A in enumerate([X, sp.csr_array(X)])
    )
    assert fused.steps[0] == 15
    assert fused.objective[0] == pytest.approx(plain.objective[0], rel=1e-9)
