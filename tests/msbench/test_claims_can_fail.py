"""The built-in studies' claims fail on wrong results, which are small and mostly made up here."""

import numpy as np
import pandas as pd
import pytest

import msbench
from msbench_problems import Composite
from wrong_results import Frames, changed, verdicts, with_timeout


def made_up(*configurations, seeds=40):
    """Results with a trial for each seed and configuration, which is a list of checkpoints."""
    runs = [(seed, checkpoints) for checkpoints in configurations for seed in range(seeds)]
    defaults = {"solver": "any", "status": "solved", "steps": 1, "nonzeros": 0}
    traces = pd.DataFrame(
        defaults | {"trial": trial, "seed": seed} | checkpoint
        for trial, (seed, checkpoints) in enumerate(runs)
        for checkpoint in checkpoints
    )
    return Frames(traces.drop_duplicates("trial", keep="last"), traces)


def stages(first_exact):
    shared = {"solver": "multistage", "problem": "recovery", "data.nonzeros": 128}
    return [
        shared | {"steps": stage, "objective": 1 / stage, "support_recovered": stage >= first_exact}
        for stage in range(1, 9)
    ]


@pytest.mark.parametrize(
    ("first_exact", "verdict"), [(3, "holds"), (5, "FAILS"), (8, "FAILS"), (np.inf, "FAILS")]
)
def test_multistage_must_be_exact_within_a_few_stages(first_exact, verdict):
    results = made_up(stages(first_exact))
    assert verdicts("multistage", results, "s = 128: mean first exact stage") == {verdict}
    assert verdicts("multistage", results, "s = 64") == {"not run"}


def test_a_trial_without_checkpoints_is_not_dropped():
    results = made_up(stages(3))
    for words in ("s = 128", "rise of the objective"):
        assert verdicts("multistage", results, words) == {"holds"}
        assert verdicts("multistage", with_timeout(results, 7), words) == {"FAILS"}


def test_a_stage_beyond_the_budget_of_steps_is_not_run():
    results = made_up([stage | {"stop.steps": 4} for stage in stages(3)[:4]])
    assert verdicts("multistage", results, "s = 128: exact support in the end") == {"not run"}


@pytest.mark.parametrize(("last", "verdict"), [(0.36, "holds"), (0.5, "FAILS")])
def test_aggregation_must_beat_the_best_model(last, verdict):
    shared = {"solver": "greedy_q"}
    results = made_up([shared | {"regret": 0.5}, shared | {"steps": 40, "regret": last}])
    assert verdicts("sparse_recovery", results, "mean regret at step 40") == {verdict}
    assert verdicts("sparse_recovery", results, "regret saved by step 40") == {verdict}


@pytest.mark.parametrize(("relative_error", "verdict"), [(0.8, "holds"), (1, "FAILS")])
def test_the_lasso_on_groups_must_beat_all_zeros(relative_error, verdict):
    design = {"problem": "lasso", "data.group_size": 8, "data.nonzeros": 64}
    results = made_up([design | {"distance": 8 * relative_error}])
    found = verdicts("sparse_recovery", results, "lasso: median relative error")
    assert found - {"not run"} == {verdict}


@pytest.mark.parametrize(("growth", "verdict"), [(2, "holds"), (1, "FAILS")])
def test_sgd_that_stays_at_the_start_has_not_blown_up(growth, verdict):
    design = {"problem": "logistic", "data.row_spread": 0, "data.n": 1000}
    objective = growth * 1000 * np.log(2)
    results = made_up([design | {"solver.schedule": "strongly_convex", "objective": objective}])
    assert verdicts("first_order", results, "over f(0)") == {verdict}


@msbench.solver
def scaled_sign_gradient(problem: Composite, share: float = 1.0, norm: str = "infinity"):
    """Sign gradient for ridge regression, with a share of the right step."""
    w = problem.start()
    step = share / (w.size * (problem.lipschitz() + problem.lam))
    while True:
        gradient = problem.gradient(w) + problem.lam * w
        w = w - step * np.abs(gradient).sum() * np.sign(gradient)
        yield w


@pytest.mark.parametrize(("share", "verdict"), [(1, "holds"), (0.25, "FAILS")])
def test_sign_gradient_must_take_its_whole_step(share, verdict):
    results = msbench.run(
        *("problem=ridge", "data=gaussian", "data.n=30", "data.p=5"),
        *("observer=gradient_bounds", "stop.steps=20", "cluster=inline", f"solver.share={share}"),
        solver=scaled_sign_gradient,
    )
    assert verdicts("first_order", results, "sign gradient: least") == {"holds"}
    assert verdicts("first_order", results, "sign gradient: a step's decrease") == {verdict}


def test_feasible_descent_fails_on_a_rise_or_a_crawl():
    results = msbench.run(
        *("problem=linear_system", "data=deficient", "data.p=50", "data.rank=20", "seed=range(2)"),
        *("solver=gauss_seidel", "observer=feasible_descent", "stop.tol=1e-12", "cluster=inline"),
    )
    assert verdicts("feasible_descent", results, "Gauss-Seidel") == {"holds"}
    for column, value, words in (
        ("gamma", -0.5, "gamma over its bound"),
        ("worst_ratio", 1.5, "worst progress"),
        ("rate", 0.9999, "median fitted rate"),
        ("feasible_descent", 0, "stays feasible"),
    ):
        wrong = changed(results, "seed >= 0", column, lambda _, value=value: value)
        assert verdicts("feasible_descent", wrong, f"Gauss-Seidel: {words}") == {"FAILS"}


@pytest.mark.parametrize(("steps", "verdict"), [(300, "holds"), (3000, "FAILS"), (1, "FAILS")])
def test_maxmin_must_take_about_the_independent_count(steps, verdict):
    design = {"stop.gap": 1e-8, "data.q": 10, "solver.point": "averaged"}
    results = made_up([design | {"steps": steps}])
    assert verdicts("nuclear", results, "at most those published") == {"holds"}
    assert verdicts("nuclear", results, "as found independently") == {verdict}


@pytest.mark.parametrize(("share", "verdict"), [(0.65, "holds"), (1, "FAILS")])
def test_active_learning_must_beat_passive(share, verdict):
    design = {"problem": "threshold", "problem.kappa": 3, "problem.budget": 1024}
    results = made_up(
        [design | {"solver": "passive", "distance": 0.03}],
        [design | {"solver": "burnashev_zigangirov", "distance": 0.03 * share}],
    )
    assert verdicts("tsybakov", results, "kappa 3: active over passive") == {verdict}


@pytest.mark.parametrize(
    ("our_status", "peer_status", "peer_time", "verdict"),
    [
        ("solved", "solved", 0.05, "holds"),
        ("solved", "solved", 0.02, "FAILS"),
        ("solved", "timeout", 20, "holds"),
        ("solved", "finished", 0.02, "FAILS"),
        ("solved", "error", 0.05, "FAILS"),
        ("solved", "unsupported", 0, "not run"),
        ("finished", "solved", 100, "FAILS"),
        ("unsupported", "solved", 0.05, "FAILS"),
    ],
)
def test_a_lead_in_speed_rests_on_time_that_was_spent(our_status, peer_status, peer_time, verdict):
    design = {"problem": "softmax", "stop.time": 20, "method": None}
    results = made_up(
        [design | {"solver": "sparsa", "variant": 0, "status": our_status, "time": 0.01}],
        [design | {"solver": "cyanure", "variant": 1, "status": peer_status, "time": peer_time}],
    )
    assert verdicts("speed", results, "group-L1 softmax: lead") == {verdict}
    assert verdicts("speed", results, "geometric mean") == {verdict} - {"not run"}


@pytest.mark.parametrize(
    ("peers", "mean", "least"),
    [
        ([("solved", 0.06), ("solved", 0.06)], "holds", "holds"),
        ([("solved", 1), ("solved", 0.009)], "holds", "FAILS"),
        ([("solved", 0.02), ("timeout", 3)], "FAILS", "holds"),
    ],
)
def test_a_lead_on_real_data_leaves_out_the_cases_that_every_peer_misses(peers, mean, least):
    configurations = []
    for case, (status, seconds) in enumerate(peers):
        design = {"problem": "svm", "data": "halved_file", "data.path": f"{case}", "instance": case}
        design |= {"stop.time": 3, "method": None}
        configurations += [
            [design | {"solver": "auto", "variant": 0, "time": 0.01}],
            [design | {"solver": "sklearn", "variant": 1, "status": status, "time": seconds}],
        ]
    results = made_up(*configurations)
    assert verdicts("speed", results, "single solves: mean lead") == {mean}
    assert verdicts("speed", results, "single solves: least lead") == {least}
