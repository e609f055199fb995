import sys

import numpy as np
import pytest
from scipy.optimize import brentq

import msbench
from msbench import InputError
from msbench_problems import Dataset
from msbench_problems.formulations.nuclear import nuclear
from msbench_solvers.nuclear._reduced import Reduced
from support import inline, on_arrays, write


@pytest.mark.parametrize("shape", [(6, 3), (4, 4), (2, 5), (3, 1)])
@pytest.mark.parametrize("scale", [0.01, 1, 30])
def test_the_entropy_map_against_the_full_eigendecomposition(shape, scale):
    (p, q), rng = shape, np.random.default_rng(0)
    M, cap = scale * rng.standard_normal(shape), 1 / min(shape)
    a, V = np.linalg.eigh(np.block([[np.zeros((q, q)), M.T], [M, np.zeros((p, p))]]))
    shift = brentq(
        lambda t: np.minimum(cap, np.exp(a + t)).sum() - 1 + 1e-15, -400, 400, xtol=1e-14
    )
    W = (V * np.minimum(cap, np.exp(a + shift))) @ V.T
    reduced = Reduced(nuclear(Dataset(rng.random((9, p)), rng.random((9, q)))).view)
    np.testing.assert_allclose(reduced.entropy_map(M), 2 / cap * W[q:, :q], atol=1e-9)


def test_an_orthonormal_design_has_a_closed_form():
    rng = np.random.default_rng(0)
    X, Y = np.linalg.qr(rng.standard_normal((20, 6)))[0], rng.standard_normal((20, 4))
    s = np.linalg.svd(X.T @ Y, compute_uv=False)
    lam = (s[1] + s[2]) / 2
    solvers = "solver=admm,fista,maxmin,projected_gradient,cone_program"
    trials = on_arrays(X, Y, "problem=nuclear", f"problem.lam={lam}", solvers, "stop.gap=1e-7")
    assert set(trials.status) == {"solved"}
    np.testing.assert_allclose(trials.objective, (np.sum(Y**2) - np.sum((s[:2] - lam) ** 2)) / 2)
    assert set(trials.matrix_rank[:2]) == {2}


@pytest.mark.parametrize("design", ["wide", "deficient", "zero"])
def test_designs_without_full_column_rank(design):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((8, 20))
    X = {"wide": X, "deficient": X[:, [0, 1, 0, 2]], "zero": 0 * X}[design]
    trials = on_arrays(
        X, rng.standard_normal((8, 5)), "problem=nuclear", "solver=admm,fista,maxmin,minmax"
    )
    assert list(trials.status) == ["solved", "solved", "unsupported", "unsupported"]


def test_several_responses_in_a_table():
    write("d.csv", "u,a,b,v\n1,1,0,0\n0,0,1,2\n")
    chosen = ("problem=nuclear", "problem.lam=0.5", "data=file", "data.path=d.csv", "solver=admm")
    assert inline(*chosen, "data.target=[u,v]").objective[0] == pytest.approx(1.25)


def test_planted_matrices_are_found():
    [row] = inline("problem=robust_decomposition", "data=corrupted", "stop.tol=1e-9").itertuples()
    assert row.matrix_rank == 3
    assert row.distance < 1e-5
    [row] = inline(
        "problem=nuclear",
        "problem.lam=15",
        "data=low_rank",
        "data.noise=0.3",
        "solver=admm",
        "problem.intercept=true",
    ).itertuples()
    assert row.status == "solved"
    assert row.distance < 1.5


def test_an_infeasible_answer_is_never_solved():
    @msbench.solver
    def ignores(problem):
        return np.linalg.lstsq(problem.X, problem.y)[0]

    np.savez("limits.npz", A=[[1, 1], [-1, 0]], b=[2 - 1e-6, -0.5])
    chosen = ("problem=constrained", "problem.file=limits.npz")
    trials = on_arrays(np.eye(2), [1, 1], *chosen, solver=["interior_point", ignores])
    assert list(trials.status) == ["solved", "finished"]
    assert trials.error[1] == np.inf
    np.savez("limits.npz", A=[[1, 0], [-1, 0]], b=[0, -1])
    with pytest.raises(InputError, match="no w satisfies"):
        on_arrays(np.eye(2), [1, 1], *chosen)


@pytest.mark.parametrize("kind", ["nonnegative", "monotone", "unit_box"])
def test_constraints_with_a_wide_design(kind):
    trials = inline(
        "problem=constrained",
        f"problem.constraints={kind}",
        "data.n=15",
        "data.p=25",
        "data.nonzeros=20",
        "seed=0,1",
    )
    assert set(trials.status) == {"solved"}


def test_the_weighted_infinity_norm_alone_has_optimum_zero():
    chosen = ("problem=norm_regression", "problem.q=inf", "problem.weights=[1,3]", "solver=admm")
    [row] = on_arrays(np.zeros((1, 2)), [0], *chosen).itertuples()
    assert (row.status, row.objective) == ("solved", 0)


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "cvxpy", None)
    trials = inline("problem=nuclear", "data=uniform", "solver=cvxpy,cone_program")
    assert set(trials.status) == {"unsupported"}
    assert "msbench-optim[peers]" in trials.message[0]


@pytest.mark.slow
def test_the_cone_program_blows_up_into_a_row():
    limits = ("stop.time=5", "stop.warmup=5", "stop.memory=300MB")
    trials = msbench.run(
        "problem=nuclear", "data=uniform", "data.q=50", "solver=cone_program", *limits
    ).trials
    assert trials.status[0] in ("timeout", "out_of_memory")


def test_constraints_hold_at_each_coefficients_own_scale():
    @msbench.solver
    def ignores(problem):
        return np.linalg.lstsq(problem.X, problem.y, rcond=1e-300)[0]

    X = np.random.default_rng(0).standard_normal((60, 4))
    y, solvers = X @ [1, -1, 1, 1], ["interior_point", ignores]
    plain, scaled = (
        on_arrays(X * s, y, "problem=constrained", solver=solvers) for s in (1, [1e-7, 1e6, 1, 1])
    )
    assert list(scaled.status) == ["solved", "finished"]
    assert scaled.objective[0] == pytest.approx(plain.objective[0], rel=2e-6)
