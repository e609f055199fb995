"""Stochastic methods against slow, obvious versions, and the feasible-descent diagnostic."""

from itertools import islice

import numpy as np
import pytest
import scipy.sparse as sp

import msbench
from msbench import InputError, choice
from msbench_problems import Dataset
from msbench_problems.formulations.glm import logistic
from msbench_problems.formulations.linear_system import linear_system
from msbench_problems.penalties import L1, L2
from msbench_solvers.stochastic.sgd import adagrad, sgd, truncated_gradient
from msbench_solvers.stochastic.variance_reduced import sag, saga, svrg
from support import inline, on_arrays

N, P, LAM, STEP = 40, 15, 1.5, 0.2
X = np.random.default_rng(1).standard_normal((N, P)) * (
    np.random.default_rng(2).random((N, P)) < 0.2
)
Y = np.random.default_rng(3).choice([-1.0, 1.0], N)


def gradient(i, w):
    return -Y[i] * X[i] / (1 + np.exp(Y[i] * X[i] @ w))


def soft(w, amount):
    return np.sign(w) * np.maximum(np.abs(w) - amount, 0)


def final(solver, penalty, passes, storage=sp.csr_array, **options):
    view = logistic(Dataset(storage(X), Y), choice(penalty), LAM).view
    *_, w = islice(solver(view, np.random.default_rng(0), step_size=STEP, **options), passes)
    return w


def samples(passes, batch=1):
    rng = np.random.default_rng(0)
    return np.concatenate([rng.integers(N, size=(N // batch, batch)) for _ in range(passes)])


@pytest.mark.parametrize(("solver", "penalty"), [(sag, L2), (saga, L2), (saga, L1), (svrg, L1)])
def test_lazy_variance_reduction_is_the_textbook_method(solver, penalty):
    w, kept = np.zeros(P), np.zeros((N, P))
    for t, [i] in enumerate(samples(3)):
        if solver is svrg and t % N == 0:
            kept = np.array([gradient(k, w) for k in range(N)])
        new = gradient(i, w)
        w = w - STEP * (kept.mean(axis=0) + (new - kept[i]) / (N if solver is sag else 1))
        w = soft(w, STEP * LAM / N) if penalty is L1 else w / (1 + STEP * LAM / N)
        kept[i] = kept[i] if solver is svrg else new
    np.testing.assert_allclose(final(solver, penalty, 6 if solver is svrg else 3), w, atol=1e-12)


@pytest.mark.parametrize("batch", [1, 4])
def test_lazy_sgd_and_its_averages(batch):
    path = [np.zeros(P)]
    for t, rows in enumerate(samples(4, batch), start=1):
        w = path[-1] - STEP / t**0.5 * np.mean([gradient(i, path[-1]) for i in rows], axis=0)
        path.append(w * np.exp(-STEP / t**0.5 * LAM / N))
    options = {"schedule": "sqrt", "batch": batch}
    np.testing.assert_allclose(final(sgd, L2, 4, **options), path[-1], atol=1e-12)
    for average, start in (("all", 1), ("tail", 1 + len(path) // 2)):
        found = final(sgd, L2, 4, np.array, average=average, **options)
        np.testing.assert_allclose(found, np.mean(path[start:], axis=0), atol=1e-12)


def test_lazy_adagrad():
    w, squares = np.zeros(P), np.ones(P)
    for [i] in samples(3):
        squares += gradient(i, w) ** 2
        w = soft(w - STEP * gradient(i, w) / squares**0.5, STEP * LAM / N / squares**0.5)
    np.testing.assert_allclose(final(adagrad, L1, 3), w, atol=1e-12)


def test_lazy_truncation():
    w = np.zeros(P)
    for t, [i] in enumerate(samples(3), start=1):
        w = w - STEP * gradient(i, w)
        if t % 10 == 0:
            w = np.where(np.abs(w) <= 0.2, soft(w, 10 * STEP * LAM / N), w)
    found = final(truncated_gradient, L1, 3, schedule="constant", threshold=0.2)
    np.testing.assert_allclose(found, w, atol=1e-12)
    assert 0 < np.count_nonzero(found) < P


def test_every_option_converges():
    trials = inline(
        "problem=ridge", "data=gaussian", "data.n=60", "data.p=10",
        solver=[
            {"name": "cd", "constant": ["exact", "L_c", "L_f"], "sampling": "uniform"},
            {"name": "cd", "sampling": "lipschitz"},
            {"name": ["gradient_descent", "proximal_gradient"], "rule": ["fixed", "doubling"]},
            {"name": "dual_cd", "order": "cyclic", "shrinking": [True, False]},
        ],
    )  # fmt: skip
    assert set(trials.status) == {"solved"}


def test_divergent_steps_end_as_diverged_and_quietly(recwarn, capfd):
    chosen = ("solver=gradient_descent,sgd,saga", "solver.rule=fixed", "solver.schedule=constant")
    trials = on_arrays(
        sp.csr_array(X), Y, "problem=ridge", "problem.lam=1e-6", *chosen, "solver.step_size=1e3"
    )
    assert set(trials.status) == {"diverged"}
    assert not recwarn.list
    assert capfd.readouterr().err == ""


def test_a_given_system_must_be_semidefinite_and_consistent():
    A = np.array([[1.0, 1], [1, 1]])
    trials = on_arrays(A, [2, 2], "problem=linear_system", "problem.form=given")
    np.testing.assert_allclose(trials[["objective", "lower_bound"]], -2, rtol=1e-6)
    for matrix, cause in ((A, "no solution"), (-A, "semidefinite"), (np.triu(A), "symmetric")):
        with pytest.raises(InputError, match=cause):
            linear_system(Dataset(matrix, [1, 2]), "given")


def test_the_diagnostic_against_closed_forms():
    """Gradient descent with step 1/4 on diag(1, 2, 0), and a method that overshoots."""

    @msbench.solver
    def descends(problem, size: float = 0.25):
        w = problem.start()
        while True:
            w = w - size * problem.gradient(w)
            yield w

    chosen = ("problem=linear_system", "problem.form=given", "observer=feasible_descent")
    limits = ("stop.steps=60", "stop.tol=0", "solver.size=0.25,1.05")
    good, bad = on_arrays(
        np.diag([1.0, 2, 0]), [1, 1, 0], *chosen, *limits, solver=descends
    ).itertuples()
    assert (good.feasible_descent, bad.feasible_descent) == (1, 0)
    assert (good.beta, good.gamma) == pytest.approx((3, 4 - 1.5 / 2))
    assert (good.kappa, good.rate) == pytest.approx((1, 0.75**2), rel=1e-4)
    assert good.worst_ratio <= good.rate_bound


def test_gauss_seidel_converges_at_the_rate_of_its_iteration_matrix():
    Z = np.random.default_rng(0).standard_normal((20, 50)) + 1
    A = Z.T @ Z
    moduli = np.abs(np.linalg.eigvals(np.eye(50) - np.linalg.solve(np.tril(A), A)))
    chosen = ("problem=linear_system", "solver=gauss_seidel", "observer=feasible_descent")
    [row] = on_arrays(Z, Z[:, 0] + Z[:, 9], *chosen, "stop.tol=1e-14").itertuples()
    assert row.rate == pytest.approx(moduli[moduli < 1 - 1e-8].max() ** 2, abs=0.05)
