"""Rankings and the regression gate, on simulated trials whose truth is known."""

import math
from itertools import count

import numpy as np
import pytest

import msbench
from msbench.analysis.league import leagues, paired_ratio
from msbench.analysis.regressions import REGRESSIONS, compare
from msbench.analysis.summary import summarise
from msbench.reporting import verdicts
from support import ISTA, SMALL, command, write

IDS = count()


def row(solver, seed, time, size=1, setting=0, status="solved", steps=10):
    chosen = {"problem": "p", "data": "d", "data.n": size, "solver": solver, "solver.x": setting}
    fixed = {"cpu": "A", "rank": "time", "stop.time": 60, "error": 1.0, "trial": next(IDS)}
    return (
        chosen
        | fixed
        | {"label": str(chosen), "seed": seed, "time": time, "status": status, "steps": steps}
    )


def league_of(rows):
    [league] = leagues(summarise(rows, None))
    return league


@pytest.mark.parametrize("seeds", [3, 10, 30])
def test_intervals_cover_the_true_ratio(seeds):
    """Skewed noise, part of which all problems of a seed share."""
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        noise = 0.2 * rng.standard_normal(seeds) + 0.3 * (rng.exponential(size=(4, seeds)) - 1)
        first = {
            k: dict(enumerate(ratio * np.exp(noise[k]))) for k, ratio in enumerate([1, 2, 2, 4])
        }
        found = paired_ratio(first, {k: dict.fromkeys(range(seeds), 1.0) for k in range(4)})
        covered.append(found.low <= 2 <= found.high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.03)


def test_pairing_sees_through_instances_of_very_different_size():
    sizes = np.random.default_rng(0).lognormal(0, 3, 8)
    rows = [
        row(name, seed, k * t)
        for seed, t in enumerate(sizes / sizes.max())
        for name, k in (("a", 1), ("b", 1.1))
    ]
    assert verdicts.headline(league_of(rows)).startswith("a wins: 1.10× as fast as b")


def test_equal_solvers_tie_however_many_settings_one_has():
    rng, wins, ratios = np.random.default_rng(0), 0, []
    for _ in range(100):
        rows = [row("plain", seed, rng.lognormal()) for seed in range(10)]
        rows += [
            row("tuned", seed, rng.lognormal(), setting=x) for seed in range(10) for x in range(20)
        ]
        league = league_of(rows)
        wins += not league.entries[1].tied
        ratios.append(math.log(paired_ratio(league.scores["tuned"], league.scores["plain"]).value))
    assert wins <= 10
    assert abs(np.mean(ratios)) < 0.15  # The best of 20 on the same seeds would give −0.6.
    assert {entry.solver: entry.settings for entry in league.entries} == {"plain": 1, "tuned": 20}


def test_misses_count_against_a_solver_and_unsupported_stands_apart():
    rows = [row("steady", seed, 1.0, size) for seed in range(4) for size in (1, 2)]
    rows += [
        row("brittle", seed, 0.5, 1, status="solved" if seed else "crashed") for seed in range(4)
    ]
    rows += [
        row(name, seed, None, 2, status="unsupported")
        for seed in range(4)
        for name in ("brittle", "absent")
    ]
    league = league_of(rows)
    assert league.entries[1].ratio.value == pytest.approx((60 * 0.5**3) ** 0.25)
    assert [r[1::3] for r in verdicts.table(league)] == [
        ("steady", "8/8"),
        ("brittle", "3/4 (4 unsupported)"),
        ("absent", "-"),
    ]


def sweep(rng, slowdown=1.0):
    """Twenty configurations at ten seeds, with 4% noise and a disturbed trial now and then."""

    def time(size):
        return (
            rng.lognormal(0, 0.04)
            * (2 if rng.random() < 0.03 else 1)
            * (slowdown if size == 0 else 1)
        )

    return [row("s", seed, time(size), size) for size in range(20) for seed in range(10)]


def test_false_alarms_and_detection():
    rng = np.random.default_rng(0)

    def alarms(slowdown):
        found = (compare(sweep(rng), sweep(rng, slowdown), 0.1, 0.05).changes for _ in range(200))
        return np.mean([any(change.kind in REGRESSIONS for change in changes) for changes in found])

    assert alarms(1.0) <= 0.05
    assert alarms(1.2) >= 0.9


def test_each_kind_of_change():
    old = [row(name, seed, 1 + seed / 100) for name in "abcde" for seed in range(5)]
    changed = {
        "a": {"time": 2.0},
        "b": {"time": 0.5},
        "c": {"steps": 12},
        "d": {"status": "error"},
        "e": {"time": 1.07},
    }
    new = [before | changed[before["solver"]] for before in old]
    kinds = {change.kind for change in compare(old, new, 0.1, 0.05).changes}
    assert kinds == {"slower", "faster", "more steps", "no longer solved"}
    elsewhere = compare(old[:5], [r | {"cpu": "B"} for r in new[:5]], 0.1, 0.05)
    assert not elsewhere.changes
    assert "different CPU" in elsewhere.remarks[0]


def test_the_gate_follows_a_solver_through_a_change_of_its_default():
    for out, step in (("old", "1.0"), ("new", "0.2")):
        write("mine.py", ISTA.replace("= 1.0", f"= {step}"))
        msbench.run(
            *SMALL, "plugins=[mine.py]", "solver=ista", "seed=range(6)", "cluster=inline", out=out
        )
    worse, same = command("compare", "old", "new"), command("compare", "old", "old")
    assert (worse.returncode, same.returncode) == (1, 0)
    assert "more steps" in worse.stdout
    assert "1 configuration compared: 0 regressions" in same.stdout


def test_a_quick_poor_point_of_a_nonconvex_problem_is_a_regression():
    old = [
        row("s", seed, 1.0) | {"rank": "near_best", "margin": 1e-3, "objective": 5.0}
        for seed in range(4)
    ]
    for change, kind in (
        ({"status": "finished"}, "no longer solved"),
        ({"objective": 5.1}, "worse"),
    ):
        new = [before | change | {"time": 0.1} for before in old]
        assert kind in {change.kind for change in compare(old, new, 0.1, 0.05).changes}


def test_no_ratio_is_made_of_negative_scores_or_of_a_rival_that_only_failed():
    negative = [row(name, 0, 1.0) | {"rank": "regret", "regret": -1.0} for name in "ab"]
    assert leagues(summarise(negative, None)) == []
    rows = [row("a", 0, 1.0), row("b", 0, 0.1, status="error")]
    assert verdicts.headline(league_of(rows)).startswith("a succeeded on 1 of 1")
