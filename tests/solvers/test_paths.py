"""Paths: every point against an interior-point optimum, by each way of taking a solver along."""

from functools import cache
from typing import get_args

import numpy as np
import pytest
import scipy.sparse as sp

import msbench
from instances import build
from msbench.plugins.registry import Registry
from msbench_problems import Dataset
from reference import PROBLEMS, make_data, optimum
from support import ISTA, SMALL, inline, write

POINTS = 4
PLAIN = ["lasso", "weighted lasso", "elastic net", "l1 logistic", "elastic logistic", "group lasso"]
NAMES = [*PLAIN, *(f"{name} with intercept" for name in PLAIN)]
QUICK = ["lasso with intercept", "elastic net", "group lasso"]
PLUGINS = """
    import os, time
    import numpy as np
    from msbench import solver
    from msbench_problems import Composite, CompositePath

    def exact(problem, lam):
        return np.sign(problem.y) * np.maximum(np.abs(problem.y) - lam, 0)

    @solver
    def whole(problem: CompositePath, wrong: int = -1):
        rows = np.array([exact(problem, lam) for lam in problem.lams])
        rows[:, 0] += np.arange(len(rows)) == wrong
        return rows

    @solver
    def checks_its_start(problem):
        assert problem.lam == 8 or np.allclose(problem.start(), exact(problem, 2 * problem.lam))
        return exact(problem, problem.lam)

    @solver(restart="tol")
    def box(problem: Composite, tol):
        checks_its_start(problem) if tol < 1e-9 else None
        return exact(problem, problem.lam) * (tol < 0.003)

    @solver
    def fails(problem: Composite, how: str):
        if problem.lam == 2:
            {"error": lambda: 1 / 0, "crashed": os.abort, "timeout": lambda: time.sleep(99)}[how]()
        return exact(problem, problem.lam)

    @solver
    def sleeps(problem: Composite):
        time.sleep(0.3)
        return exact(problem, problem.lam)
"""
#: With X = I, lam_max is 8, the points are at 8, 4, 2 and 1, and each soft-thresholds y.
DIAGONAL = {"data": Dataset(np.eye(3), [8.0, -3.0, 1.5]), "plugins": ["own.py"]}
HALVING = "problem=lasso", "problem.lam=1", f"problem.path={POINTS}"
ROWS = [[0, 0, 0], [4, 0, 0], [6, -1, 0], [7, -2, 0.5]]
OPTIMA = [37.625, 29.625, 19.125, 11.0]


@pytest.fixture(autouse=True)
def own_plugins():
    write("own.py", PLUGINS)


@cache
def summed_optima(name):
    X, y = make_data(name)
    lams = build(name, X, y, path=POINTS).view.lams
    optima = [optimum(name, X, y, lam=float(lam)) for lam in lams]
    # The first lam is the least at which the null model is optimal.
    assert optimum(name, X, y, lam=2 * lams[0]) == pytest.approx(optima[0], rel=1e-8)
    assert optimum(name, X, y, lam=0.99 * lams[0]) < optima[0] * (1 - 1e-7)
    assert lams[-1] == PROBLEMS[name]["lam"] and np.ptp(np.diff(np.log(lams))) < 1e-12
    return sum(optima)


def check(name, storage, solver, *arguments):
    X, y = make_data(name)
    problem = PROBLEMS[name] | {"path": POINTS}
    trials = msbench.run(*arguments, data=Dataset(storage(X), y), problem=problem, solver=solver)
    taken = trials.trials[trials.trials.status != "unsupported"]
    for row in taken.itertuples():
        assert (row.status, row.bound) == ("solved", "reference"), (row.label, row.message)
        assert row.objective == pytest.approx(summed_optima(name), rel=2e-6), row.label
        assert row.lower_bound <= summed_optima(name) * (1 + 1e-8)
        assert "Warning" not in row.output, (row.label, row.output)
    return taken


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in NAMES]
)
def test_each_kind_of_path_is_certified_and_solved(name):
    taken = check(name, np.array, ["active_set", "auto", "fista", "sklearn"], "cluster=inline")
    assert {"auto", "fista"} <= set(taken.solver)


@pytest.mark.slow
@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
@pytest.mark.parametrize(
    ("peer", "least"), [("adelie", 12), ("celer", 7), ("glmnet", 10), ("skglm", 10), ("sklearn", 8)]
)
def test_each_method_of_a_peer_follows_our_paths(peer, least, storage):
    if peer in ("celer", "skglm"):
        pytest.importorskip(peer)
    methods = get_args(Registry.load().get("solver", peer).parameters["method"].annotation)
    on_paths = {"cd", "gram", "lars", "newton", "liblinear", "saga", "path", "gram-path"}
    solver = {"name": peer, "method": sorted(on_paths.intersection(methods))}
    cluster = "cluster=inline" if peer != "glmnet" and peer != "adelie" else "cluster=local"
    assert sum(len(check(name, storage, solver, cluster)) > 0 for name in NAMES) >= least


@pytest.mark.parametrize("solver", ["whole", "checks_its_start", "box", "cd", "active_set"])
def test_every_style_of_solver_gives_the_rows_of_the_closed_form(solver):
    results = msbench.run(*HALVING, f"solver={solver}", "save_answers=true", **DIAGONAL)
    [row] = results.trials.itertuples()
    assert row.status == "solved", row.message
    assert (row.objective, row.lower_bound) == pytest.approx((sum(OPTIMA), sum(OPTIMA)))
    np.testing.assert_allclose(results.answer(row), ROWS, atol=1e-9)


def test_the_error_is_that_of_the_worst_point():
    [row] = inline(*HALVING, "solver=whole", "solver.wrong=1", **DIAGONAL).itertuples()
    assert row.status == "finished"
    assert row.error == pytest.approx(0.5 / (OPTIMA[0] - OPTIMA[1]))


@pytest.mark.parametrize("how", ["error", "crashed", "timeout"])
def test_a_failure_at_one_point_is_the_paths(how):
    arguments = "solver=fails", f"solver.how={how}", "stop.time=0.5"
    [row] = msbench.run(*HALVING, *arguments, **DIAGONAL).trials.itertuples()
    assert (row.status, row.path_points) == (how, 2)
    assert np.isnan(row.error)


def test_all_points_share_the_time_limit():
    [row] = inline(*HALVING, "solver=sleeps", "stop.time=0.8", **DIAGONAL).itertuples()
    assert row.status == "timeout" and row.time > 0.8


def test_an_unchanged_plugin_has_its_steps_counted_at_each_point():
    write("mine.py", ISTA)
    results = msbench.run(*SMALL, "problem.path=5", "plugins=[mine.py]", "solver=ista")
    trace = results.traces
    assert list(trace.path_points) == [1, 2, 3, 4, 5]
    assert np.all(np.diff(trace.steps) > 1) and np.all(trace.point_error <= 1e-6)
    assert results.trials.error[0] == trace.point_error.max()
    assert msbench.report(results).exists()


@pytest.mark.parametrize("penalty", ["mcp", "scad", "log"])
def test_each_point_of_a_concave_path_is_stationary(penalty):
    # With X = I, each coefficient of each point is the proximal map of its own target.
    arguments = "problem=nonconvex", f"problem.penalty={penalty}", *HALVING[1:], "solver=cd"
    results = msbench.run(*arguments, "save_answers=true", "cluster=inline", **DIAGONAL)
    assert list(results.trials.status) == ["solved"]
    if penalty == "mcp":  # Its slope ends at gamma · lam/n = lam, so it thresholds hard at lam.
        rows = [[8, 0, 0], [8, -3, 0], [8, -3, 1.5]]
        np.testing.assert_allclose(results.answer(1)[1:], rows)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("problem=logistic",), "problem.path applies to sparse penalties"),
        (("problem=lasso", "problem.lam=0"), "cannot end at lam = 0"),
        (("problem=lasso", "problem.lam_ratio=2"), "cannot end at lam"),
        (("problem=elastic_net", "problem.l1_ratio=0"), "applies to sparse penalties"),
        (("problem=lasso", "data.p=20000"), "the limit is 100,000,000"),
    ],
)
def test_a_path_that_cannot_be_is_refused(arguments, message):
    with pytest.raises(msbench.InputError, match=message):
        inline("problem.path=10000", "data.n=5", "solver=cd", *arguments)


@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
@pytest.mark.parametrize("name", NAMES)
def test_points_that_are_scored_together_get_the_scores_of_each_alone(name, storage):
    X, y = make_data(name)
    scorer = build(name, storage(X), y, path=POINTS).scorer
    rows = 0.1 * np.random.default_rng(0).standard_normal(scorer.shape)
    answers = [msbench.Answer(row) for row in rows]
    together = scorer.brackets(answers, with_bounds=True)
    for found, point, answer in zip(together, scorer.points, answers, strict=True):
        assert found.upper == pytest.approx(point.objective(answer.w), rel=1e-12)
        assert found.lower == pytest.approx(point.lower_bound(answer), rel=1e-12, abs=1e-12)
