from itertools import islice, permutations

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.stats import chisquare

from msbench_problems import Dataset
from msbench_problems.formulations.lasso import lasso
from msbench_solvers.cd import cd
from msbench_solvers.kernels import products
from msbench_solvers.kernels.lines import columns, rows
from msbench_solvers.kernels.shuffle import seed_from, shuffle
from msbench_solvers.working_set import working_set
from support import inline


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
