"""Rankings and the regression gate, on simulated trials whose truth is known."""

import math

import numpy as np
import pytest

import msbench
from msbench.analysis.lookup import Rankings
from msbench.analysis.ratios import paired_ratio
from msbench.analysis.regressions import compare
from msbench.model.measurement import Checkpoint
from msbench.reporting.cells import summary_rows
from msbench.reporting.headlines import headline
from records import record, summaries_of, tables_of
from support import ISTA, SMALL, command, write


def summary_of(records):
    [summary] = summaries_of(records)
    return summary


def changes(old, new):
    return compare(old, new, Rankings(), 0.1, 0.05).changes


def test_misses_count_against_a_solver_in_its_table():
    records = [
        record("lucky", s, 0.1, status=e) for s, e in enumerate(["solved", "error", "finished"])
    ]
    records += [record("steady", seed, time) for seed, time in enumerate((1, 2, 9))]
    records += [record("slow", 0, 6), record("absent", 0, math.nan, status="unsupported")]
    [table] = tables_of(records)
    assert [row.name for row in table.rows] == ["steady", "slow", "lucky", "absent"]
    assert table.ratio(table.rows[1]) == 3
    assert table.rows[0].quartiles == (1, 9)


def test_cpu_models_are_not_pooled():
    records = [record("s", 0, 1), record("s", 1, 2, cpu="B")]
    assert [table.title for table in tables_of(records)] == ["p on d, A", "p on d, B"]
    assert [summary.title for summary in summaries_of(records)] == ["p (A)", "p (B)"]


def test_the_nearest_poor_stationary_point_does_not_win():
    paths = {"hasty": [(0.1, 12)], "sure": [(1, 11), (2, 10.05), (5, 10)], "late": [(3, 10)]}
    records = [
        record(n, 0, path[-1][0], rank="near_best", margin=0.01) for n, path in paths.items()
    ]
    traces = {r.number: [Checkpoint(1, t, t, f) for t, f in paths[r.solver]] for r in records}
    [table] = tables_of(records, traces)
    medians = [(row.name, row.median) for row in table.rows]
    assert medians == [("sure", 2), ("late", 3), ("hasty", np.inf)]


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
        record(name, seed, k * t)
        for seed, t in enumerate(sizes / sizes.max())
        for name, k in (("a", 1), ("b", 1.1))
    ]
    assert headline(summary_of(rows)).startswith("a wins: 1.10× as fast as b")


def test_equal_solvers_tie_however_many_settings_one_has():
    rng, wins, ratios = np.random.default_rng(0), 0, []
    for _ in range(100):
        rows = [record("plain", seed, rng.lognormal()) for seed in range(10)]
        rows += [
            record("tuned", seed, rng.lognormal(), setting=x)
            for seed in range(10)
            for x in range(20)
        ]
        summary = summary_of(rows)
        wins += summary.entries[1].is_behind
        sign = 1 if summary.entries[1].name == "tuned" else -1
        ratios.append(sign * math.log(summary.entries[1].ratio.value))
    assert wins <= 10
    assert abs(np.mean(ratios)) < 0.15  # The best of 20 on the same seeds would give −0.6.
    assert {entry.name: entry.settings for entry in summary.entries} == {"plain": 1, "tuned": 20}


def test_misses_count_against_a_solver_and_unsupported_stands_apart():
    rows = [record("steady", seed, 1.0, size) for seed in range(4) for size in (1, 2)]
    rows += [
        record("brittle", seed, 0.5, 1, status="solved" if seed else "crashed") for seed in range(4)
    ]
    rows += [record("absent", 0, math.nan, status="unsupported")]
    rows += [
        record(name, seed, math.nan, 2, status="unsupported")
        for seed in range(4)
        for name in ("brittle", "absent")
    ]
    summary = summary_of(rows)
    assert (summary.entries[1].ratio.value, summary.entries[1].is_lower_bound) == (0.5, True)
    assert [r[1::3] for r in summary_rows(summary)] == [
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

    return [record("s", seed, time(size), size) for size in range(20) for seed in range(10)]


def test_false_alarms_and_detection():
    rng = np.random.default_rng(0)

    def alarms(slowdown):
        found = (changes(sweep(rng), sweep(rng, slowdown)) for _ in range(200))
        return np.mean([any(change.is_regression for change in own) for own in found])

    assert alarms(1.0) <= 0.05
    assert alarms(1.2) >= 0.9


def test_each_kind_of_change():
    old = [record(name, seed, 1 + seed / 100) for name in "abcde" for seed in range(5)]
    changed = {
        "a": {"time": 2.0},
        "b": {"time": 0.5},
        "c": {"steps": 12},
        "d": {"status": "error"},
        "e": {"time": 1.07},
    }
    new = [record(r.solver, r.seed, **{"time": r.final.time} | changed[r.solver]) for r in old]
    kinds = {change.kind for change in changes(old, new)}
    assert kinds == {"slower", "faster", "more steps", "no longer solved"}
    moved = [record("a", seed, 2.0, cpu="B") for seed in range(5)]
    elsewhere = compare(old[:5], moved, Rankings(), 0.1, 0.05)
    assert not elsewhere.changes
    assert "different CPU" in elsewhere.remarks[0]


@pytest.mark.parametrize(
    ("slowdown", "least_effect", "is_flagged"),
    [(1.3, None, False), (1.45, None, True), (1.3, 0.2, True), (1.3, 0.35, False)],
)
def test_a_change_in_time_that_drift_could_explain_is_only_a_note(
    slowdown, least_effect, is_flagged
):
    old = [record("a", seed, 1 + seed / 100) for seed in range(5)]
    new = [record("a", seed, slowdown * (1 + seed / 101)) for seed in range(5)]
    found = compare(old, new, Rankings(), least_effect, 0.05)
    assert bool(found.regressions) == is_flagged
    is_noted = any("msbench continuous" in remark for remark in found.remarks)
    assert is_noted == (least_effect is None and not is_flagged)


def test_the_gate_fails_where_a_solver_fails_on_both_sides_or_has_gone():
    broken = [record("a", seed, 1.0, status="error") for seed in range(3)]
    [change] = changes(broken, broken)
    assert (change.kind, change.is_regression) == ("still failing", True)

    old = [record(name, 0, 1.0, size) for name in "ab" for size in (1, 2)]
    gone = changes(old, [r for r in old if r.solver == "a"])
    assert [(change.kind, change.is_regression) for change in gone] == [("missing", True)] * 2
    assert [change.kind for change in changes(old, old[:3])] == ["missing"]
    assert not changes(old, old[::2])  # A smaller sweep, in which every solver is still there.


def test_a_miss_counts_in_a_ratio_as_what_it_spent_and_never_wins():
    fast = [record("fast", seed, 0.010 + seed * 1e-4) for seed in range(4)]
    for spent, text in ((0.5, "fast wins: at least "), (0.001, "fast is first. It succeeded")):
        cut = [
            record("cut", s, spent if s else 0.011, status="finished" if s else "solved")
            for s in range(4)
        ]
        many = [record("cut", s, spent, status="finished") for s in range(4, 12)]
        many += [record("fast", s, 0.01) for s in range(4, 12)]
        summary = summary_of(fast + cut + many)
        assert summary.entries[1].ratio.value < spent / 0.01 + 1.1
        assert headline(summary).startswith(text)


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
    def side(time, **changed):
        values = {"rank": "near_best", "objective": 5.0} | changed
        return [record("s", seed, time, **values) for seed in range(4)]

    for new, kind in (
        (side(0.1, status="finished"), "no longer solved"),
        (side(0.1, objective=5.1), "worse"),
    ):
        assert kind in {change.kind for change in changes(side(1.0), new)}


def test_no_ratio_is_made_of_negative_scores_or_of_a_rival_that_only_failed():
    negative = [record(name, 0, 1.0, rank="regret", regret=-1.0) for name in "ab"]
    assert summaries_of(negative) == []
    rows = [record("a", 0, 1.0), record("b", 0, 0.1, status="error")]
    assert headline(summary_of(rows)).startswith("a succeeded on 1 of 1")
