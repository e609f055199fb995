"""Rankings are plugins, and say what is true."""

import math

import pytest

import msbench
from msbench import InputError, Instance
from msbench.analysis.overview import Overview
from msbench.reporting.cells import summary_rows, table_row
from support import SMALL, Distance, command, inline, write

SPARSEST = """
    from msbench import Ranking, ranking

    @ranking
    class Sparsest(Ranking):
        '''The fewest nonzeros, in any run that ended.'''

        quantity, success, caption, at_budget = "nonzeros", "ended", "few nonzeros", True

        def succeeded(self, trial):
            return trial.status.is_complete
"""


def test_a_ranking_plugin_judges_the_table_the_export_and_the_gate():
    write("mine.py", SPARSEST)
    chosen = ("plugins=[mine.py]", "rank=sparsest", "solver=cd,subgradient", "stop.steps=9")
    done = command("run", *SMALL, *chosen, "cluster=inline")
    assert "(ranked by few nonzeros)" in done.stdout
    assert done.stdout.index(" cd ") < done.stdout.index(" subgradient ")
    for words in (("export", "results", "t.md"), ("compare", "results", "results")):
        assert "--plugin" in command(*words).stderr
        assert command(*words, "--plugin", "mine.py").returncode == 0
    assert "in no table" in msbench.report(msbench.load("results")).read_text()
    assert (
        "in nonzeros than"
        in msbench.report(msbench.load("results", plugins=["mine.py"])).read_text()
    )


@pytest.mark.parametrize(
    ("rank", "hint"), [("tiem", "time"), ("test_eror", "test_error"), ("banana", "")]
)
def test_a_rank_that_cannot_exist_is_refused_before_any_work(rank, hint, tmp_path):
    with pytest.raises(InputError, match=f"unknown rank '{rank}'.*{hint}"):
        inline(*SMALL, f"rank={rank}")
    assert not list(tmp_path.iterdir())


def test_a_column_that_no_trial_has_is_refused_and_the_trials_are_kept():
    with pytest.raises(InputError, match="no trial has that column"):
        inline(*SMALL, "solver=cd", "rank=test_error")
    assert list(inline(*SMALL, "solver=cd", "rank=distance").trial) == [1]


def test_steps_rank_neither_a_timeout_nor_a_black_box():
    @msbench.solver
    def stuck(problem):
        import time

        yield from [problem.start()] * 2
        time.sleep(0.6)
        yield problem.start()

    chosen = ("cluster=inline", "rank=steps", "stop.time=0.5")
    overview = Overview(msbench.run(*SMALL, *chosen, solver=["fista", "sklearn", stuck]))
    [table], [summary] = overview.tables, overview.summaries
    assert [table_row(table, row)[:2] for row in table.rows] == [
        ("fista", "1/1"),
        ("stuck", "0/1"),
        ("sklearn", "-"),
    ]
    assert [row[-1] for row in summary_rows(summary)] == ["best", "failed", "showing no steps"]


def test_a_miss_at_the_step_limit_is_charged_what_it_spent():
    results = msbench.run(*SMALL, "cluster=inline", "solver=cd,subgradient", "stop.steps=99")
    time = results.trials.set_index("solver").time
    [summary] = Overview(results).summaries
    assert [entry.name for entry in summary.entries] == ["cd", "subgradient"]
    assert summary.entries[1].ratio.value == pytest.approx(time["subgradient"] / time["cd"])


def test_a_metric_with_the_name_of_a_column_is_kept_and_can_rank():
    class Named(Distance):
        def metrics(self, w):
            names = ["margin", "rank", "bound", "time", "sweep", "excess"]
            return dict.fromkeys(names, 7) | {f"recall_{k}": k for k in (1, 5)}

    @msbench.problem
    def named():
        return Instance("view", Named())

    @msbench.solver
    def exact(view):
        return [0.0]

    for rank in ("metric.margin", "recall_5"):
        results = msbench.run("cluster=inline", problem=named, solver=exact, rank=rank)
        [row] = results.trials.to_dict("records")
        assert {
            row[f"metric.{name}"] for name in ("margin", "rank", "bound", "time", "sweep", "excess")
        } == {7}
        assert (row["margin"], row["rank"], row["bound"], row["excess"]) == (
            1e-3,
            rank,
            "answers",
            0,
        )
        assert Overview(results).tables[0].rows[0].median == row[rank]


def test_a_later_run_with_a_smaller_budget_does_not_hide_a_solved_trial():
    inline(*SMALL, "solver=cd,fista", "seed=range(3)")
    for _ in range(2):
        inline(*SMALL, "solver=cd", "seed=range(3)", "stop.steps=2", "stop.time=999", "rerun=true")
    [table] = Overview(msbench.load("results")).tables
    assert {row.name: row.successes for row in table.rows} == {"cd": 3, "fista": 3}
    assert len(msbench.load("results").ids) == 9
    inline(*SMALL, "solver=cd", "seed=range(3)", "stop.time=9", "rerun=true")
    assert list(msbench.load("results").trials.query("solver == 'cd'").trial) == [13, 14, 15]


def test_a_refused_rank_leaves_the_folder_ranked_as_it_was():
    inline(*SMALL, "solver=cd", "rank=steps")
    with pytest.raises(InputError, match="no trial has that column"):
        inline(*SMALL, "solver=cd,fista", "rank=test_error")
    trials = msbench.load("results").trials
    assert dict(zip(trials.solver, trials["rank"], strict=True)) == {"cd": "steps", "fista": "time"}
    with pytest.raises(InputError, match="that column is no score"):
        inline(*SMALL, "rank=seed")


def test_a_solver_that_raises_gets_no_ratio():
    @msbench.solver
    def gives_up(problem):
        yield problem.start()
        raise ValueError

    inline(*SMALL, "seed=range(3)", solver=["cd", gives_up])
    [summary] = Overview(msbench.load("results")).summaries
    assert math.isnan(summary.entries[1].ratio.value)


def test_compare_matches_trials_whose_budgets_differ():
    for out, budget in (("old", "stop.time=20"), ("same", "stop.time=30"), ("cut", "stop.steps=2")):
        inline(*SMALL, "solver=fista", budget, f"out={out}")
    assert command("compare", "old", "same").returncode == 0
    done = command("compare", "old", "cut")
    assert done.returncode == 1
    assert done.stdout.startswith("no longer solved")
