import copy

import cvxpy as cp
import numba
import numpy as np
import pytest
from scipy.integrate import quad

import msbench
from msbench import BudgetSpent
from msbench_problems.formulations.tsybakov import threshold, tsybakov
from msbench_problems.oracles import LabelOracle
from msbench_solvers.oracle.burnashev_zigangirov import _queries, _uniform
from msbench_solvers.oracle.gradient import project
from support import inline


def rng():
    return np.random.default_rng(0)


def ask(oracle, x, count):
    return [oracle.gradient(x)[0] + oracle.value(x) for _ in range(count)]


def test_python_and_numba_see_one_stream_and_one_budget():
    oracle, x = tsybakov(rng(), kappa=2.5, budget=11).view, np.array([0.1, 0.9])
    twin = copy.deepcopy(oracle)
    np.testing.assert_allclose(numba.njit(ask)(oracle, x, 5), ask(twin, x, 5))
    for one, function in ((oracle, numba.njit(ask)), (twin, ask)):
        with pytest.raises(ValueError, match="outside"):
            function(one, x + 1, 1)
        with pytest.raises(BudgetSpent):
            function(one, x, 1)
        assert one.queries() == 11


@pytest.mark.parametrize("noise", ["gaussian", "uniform", "triangular"])
def test_noise_is_centred_with_the_stated_deviation(noise):
    instance, x = tsybakov(rng(), sigma=0.5, noise=noise), np.array([0.1, 0.9])
    values = [instance.view.value(x) for _ in range(10_000)]
    assert np.mean(values) == pytest.approx(instance.scorer.objective(x), abs=0.02)
    assert np.std(values) == pytest.approx(0.5, rel=0.03)


@pytest.mark.parametrize("function", ["asymmetric", "symmetric", "coupled", "f0", "f1"])
def test_gradients_match_differences_of_a_convex_excess(function):
    instance = tsybakov(rng(), 2 if function == "coupled" else 2.5, 400, 3, function, sigma=1e-12)
    f = instance.scorer.objective
    for x, y in rng().uniform(0.001, 0.999, (100, 2, 3)):
        slopes = [(f(x + h) - f(x - h)) / 2e-6 for h in 1e-6 * np.eye(3)]
        np.testing.assert_allclose(instance.view.gradient(x), slopes, atol=1e-7)
        assert 0 <= f((x + y) / 2) <= (f(x) + f(y)) / 2


def test_labels_and_excess_risk_follow_their_formulas():
    instance = threshold(rng(), kappa=2.5, slope=4, budget=10**6)
    t = instance.scorer.metrics(np.zeros(1))["distance"]

    def lean(x):
        return min(4 * abs(x - t) ** 1.5, 0.4)

    for x in (0.0, t - 0.1, t + 0.05):
        share = np.mean([instance.view.label(x) for _ in range(50_000)])
        assert share == pytest.approx(0.5 + np.sign(x - t) * lean(x), abs=0.015)
        assert instance.scorer.objective(np.array([x])) == pytest.approx(
            2 * abs(quad(lean, t, x)[0])
        )


def test_the_projection_on_box_and_ball_is_exact():
    for centre, y, (radius, *_) in rng().random((25, 3, 4)):
        centre[0], y, found, x = 0, 4 * y - 2, np.empty(4), cp.Variable(4)
        project(y, centre, radius, found)
        limits = [x >= 0, x <= 1, cp.norm(x - centre) <= radius]
        cp.Problem(cp.Minimize(cp.sum_squares(x - y)), limits).solve(cp.CLARABEL)
        np.testing.assert_allclose(found, x.value, atol=2e-4)


@pytest.mark.parametrize("bins", range(2, 15))
@pytest.mark.parametrize("where", [0.01, 0.4, 0.99])
def test_the_tree_holds_the_plain_posterior(bins, where):
    oracle, coins = threshold(rng()).view, rng().random(300)
    oracle._growth.optimum[0] = where
    twin, mass = copy.deepcopy(oracle), np.ones(bins)

    def median():
        return np.interp(0.5, np.append(0, np.cumsum(mass)) / mass.sum(), np.arange(bins + 1))

    for coin in coins:
        edge = int(median()) + (coin < median() % 1)
        tilt = 0.1 * (2 * twin.label(edge / bins) - 1)
        mass *= np.where(np.arange(bins) < edge, 1 + tilt, 1 - tilt)
    assert _queries(oracle, _uniform(bins), bins, 0.05, coins) == pytest.approx(median() / bins)


@msbench.solver
def greedy_for_queries(oracle: LabelOracle):
    x = np.array([0.5])
    for t in range(1, 10**9):
        yield x
        before, x[0] = x[0], 7.0  # What a run that the budget cuts short leaves behind.
        x[0] = min(max(before - (2 * oracle.label(before) - 1) / t, 0), 1)


def test_the_last_answer_stands_when_the_budget_ends():
    [row] = inline(
        "problem=threshold", "problem.budget=1000", solver=greedy_for_queries
    ).itertuples()
    assert (row.status, row.queries) == ("finished", 1000)
    assert row.distance < 0.3


def test_any_learner_serves_the_reduction_on_the_same_meter():
    learners = {
        "name": "sign_descent",
        "learner": ["passive", "robust_search", greedy_for_queries],
        "rounds": 20,
    }
    trials = inline("problem=tsybakov", "problem.sigma=0.1", "problem.budget=4000", solver=learners)
    assert set(trials.status) == {"finished"}
    assert np.all((trials.queries > 3800) & (trials.queries <= 4000) & (trials.distance < 0.1))


@pytest.mark.parametrize("budget", [1, 3, 20_000, 500_000])
def test_every_solver_keeps_its_budget(budget):
    trials = inline(
        "problem=tsybakov,threshold",
        "problem.gradients=true,false",
        "solver=glob(*,exclude=[adelie,glmnet])",
        f"problem.budget={budget}",
    )
    ran = trials[trials.status != "unsupported"]
    assert set(ran.status) == {"finished"}
    assert ran.queries.max() <= budget
    # At 20,000 queries, a round of sign descent can only afford a grid of two bins.
    judged = ran[ran.solver != "sign_descent"] if budget == 20_000 else ran
    assert budget < 100 or judged.distance.max() < 0.15
    assert set(ran[ran["solver.knows"].notna()].solver) == {"epoch_gd", "burnashev_zigangirov"}
    if budget > 1:  # With one query, Epoch-GD never asks.
        assert list(ran[ran["problem.gradients"].eq(False)].solver) == ["finite_differences"]
