"""Only like is compared with like, and a stored trial is reused only if nothing has changed."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import msbench
from msbench.analysis.overview import Overview
from msbench.config import experiment
from msbench.plan.grid import make_plan
from msbench.reporting.cells import summary_rows
from msbench.reporting.headlines import headline
from msbench_problems import Dataset
from support import ISTA, SMALL, command, inline, write

ROWS = "a,b,y\n1,0,2\n0,1,-1\n1,1,{}\n"
FILE = ("problem=lasso", "data=file")


def folder():
    return Overview(msbench.load("results"))


def rows_by_table():
    return {table.title: sorted(row.name for row in table.rows) for table in folder().tables}


def stored():
    return len(msbench.load("results", history=True).ids)


def test_solvers_that_met_two_versions_of_a_file_are_not_ranked_together():
    for solver, target in (("cd", 3), ("fista", 4)):
        write("d.csv", ROWS.format(target))
        inline(*FILE, "data.path=d.csv", f"solver={solver}")
    assert sorted(rows_by_table().values()) == [["cd"], ["fista"]]
    assert all("path=d.csv (content " in title for title in rows_by_table())
    assert msbench.load("results").trials.instance.nunique() == 2
    assert all(len(summary.entries) == 1 for summary in folder().summaries)


def test_arrays_count_by_their_content():
    X = np.arange(12.0).reshape(4, 3) % 5

    def instance(X, y, solver):
        return inline("problem=lasso", data=Dataset(X, y), solver=solver).instance[0]

    first, other = instance(X, [1, 2, 3, 4], "cd"), instance(X, [1, 2, 3, 5], "fista")
    assert first != other
    assert sorted(rows_by_table().values()) == [["cd"], ["fista"]]
    assert instance(np.asfortranarray(X), np.array([1, 2, 3, 4]), "fista") == first
    assert sorted(rows_by_table().values()) == [["cd", "fista"], ["fista"]]
    by_rows, by_columns = (
        instance(kind(X), [1, 2, 3, 4], "cd") for kind in (sp.csr_array, sp.csc_array)
    )
    assert by_rows == by_columns != first


def test_one_file_by_two_paths_is_one_problem():
    for path, solvers in (("d.csv", "cd"), ("far/copy.txt", "cd,fista")):
        write(path, ROWS.format(3))
        trials = inline(*FILE, f"data.path={path}", f"solver={solvers}")
    assert stored() == 2
    assert set(trials["data.path"]) == {"far/copy.txt"}
    assert rows_by_table() == {"lasso on file path=far/copy.txt": ["cd", "fista"]}
    with pytest.warns(UserWarning, match="same content"):
        assert len(inline(*FILE, "data.path=d.csv,far/copy.txt", "solver=cd")) == 1


@msbench.solver
def dawdles(problem):
    import time

    from msbench_solvers.proximal.fista import fista

    yield from [problem.start()] * 2
    time.sleep(0.3)
    yield from fista(problem)


def test_another_time_limit_is_the_same_problem_and_reruns_only_what_it_could_change():
    def run(seconds):
        trials = inline(*SMALL, f"stop.time={seconds}", solver=["cd", dawdles])
        assert set(trials["stop.time"]) == {seconds}
        return list(zip(trials.status, trials.trial, strict=True))

    assert run(0.2) == [("solved", 1), ("timeout", 2)]
    assert run(30) == run(20) == [("solved", 1), ("solved", 3)]
    assert len(msbench.load("results").trials) == 2
    inline(*SMALL, "solver=fista", "stop.time=7")
    assert list(rows_by_table().values()) == [["cd", "dawdles", "fista"]]
    assert run(0.25) == [("solved", 1), ("timeout", 5)]


def test_other_budgets_reuse_a_row_only_if_its_ending_stays():
    def number(*budget):
        [trial] = inline(*SMALL, "solver=fista", *budget).trial
        return trial

    solved = number()
    steps = int(msbench.load("results").trials.steps[0])
    same = [f"stop.steps={steps}", "stop.steps=9999", "stop.memory=1GB", "stop.warmup=20"]
    assert {number(budget) for budget in same} == {solved}
    cut = number("stop.steps=3")
    assert len({solved, cut, number("stop.steps=4"), number("stop.steps=2")}) == 4
    assert number("stop.steps=3", "stop.time=50") == cut


def test_values_at_different_budgets_stay_apart():
    inline(*SMALL, "solver=fista", "stop.steps=2,5", "rank=excess")
    inline(*SMALL, "solver=cd", "stop.steps=2", "rank=excess", "stop.time=9")
    assert rows_by_table() == {
        "lasso on gaussian, stop.steps=2": ["cd", "fista"],
        "lasso on gaussian, stop.steps=5": ["fista"],
    }


def test_rows_from_before_a_changed_default_are_not_pooled_with_those_after():
    for step, seeds in (("1.0", "0,1"), ("0.5", "2,3")):
        write("mine.py", ISTA.replace("= 1.0", f"= {step}"))
        inline(*SMALL, "plugins=[mine.py]", "solver=ista", f"seed={seeds}")
    trials = msbench.load("results").trials
    assert (trials.label.nunique(), trials.variant.nunique()) == (1, 2)
    assert list(rows_by_table().values()) == [["ista step=0.5", "ista step=1"]]
    [summary] = folder().summaries
    assert {(entry.name, entry.settings) for entry in summary.entries} == {
        ("ista step=0.5", 1),
        ("ista step=1", 1),
    }
    assert "4 trials were left out" in command("compare", "results", "results").stdout


def test_two_versions_of_a_solvers_code_are_told_apart():
    for text, seed in ((ISTA, 0), (ISTA.replace("step /", "0.9 * step /"), 1)):
        write("mine.py", text)
        inline(*SMALL, "plugins=[mine.py]", "solver=ista", f"seed={seed}")
    [names] = rows_by_table().values()
    assert len(set(names)) == 2
    assert all(name.startswith("ista (code ") for name in names)


WALKERS = """
    from itertools import islice
    from numpy.random import default_rng
    from msbench import solver
    from msbench_solvers.coordinate.cd import cd

    def after(delay, problem):
        *_, w = islice(cd(problem, default_rng(0)), 99)
        yield from [problem.start()] * delay
        yield w

    @solver
    def tall(problem, extra: int = 0):
        yield from after(extra + (3 if len(problem.y) > 50 else 15), problem)

    @solver
    def wide(problem):
        yield from after(15 if len(problem.y) > 50 else 3, problem)
"""
BY_STEPS = ("problem=lasso", "plugins=[walkers.py]", "solver=tall,wide", "rank=steps")


def test_each_sweep_of_a_folder_has_a_headline_that_is_true_of_it():
    write("walkers.py", WALKERS)
    first, second = (
        inline(*BY_STEPS, "data.p=5", f"data.n={n}", "seed=range(3)") for n in (90, 30)
    )
    assert {s.title: headline(s).split(" than")[0] for s in folder().summaries} == {
        "lasso on gaussian n=90": "tall wins: 4.00× lower in steps",
        "lasso on gaussian n=30": "wide wins: 4.00× lower in steps",
    }
    assert first.sweep.nunique() == second.sweep.nunique() == 1
    assert first.sweep[0] != second.sweep[0]

    both = inline(*BY_STEPS, "data.p=5", "data.n=30,90", "seed=range(3)")
    assert set(msbench.load("results").trials.sweep) == {both.sweep[0]}
    [summary] = folder().summaries
    assert headline(summary).startswith("A tie")


def test_two_targets_never_share_a_summary():
    inline(*SMALL, "solver=cd,fista", "stop.tol=1e-2,1e-8")
    assert sorted(s.title for s in folder().summaries) == [
        "lasso (stop.tol=0.01)",
        "lasso (stop.tol=1e-08)",
    ]


def test_seeds_of_a_file_are_repeats_of_one_instance():
    write("walkers.py", WALKERS)
    write("d.csv", ROWS.format(3))
    results = msbench.run(
        "cluster=inline",
        *BY_STEPS,
        "data=file",
        "data.path=d.csv",
        "solver.extra=0,4",
        "seed=range(4)",
    )
    assert (len(results.trials), results.trials.instance.nunique()) == (12, 1)
    [summary] = Overview(results).summaries
    said = headline(summary).partition(" The machine")[0]
    assert said == "wide was 4.00× lower in steps than tall, in 4 repeats of one instance."
    assert [row[3] for row in summary_rows(summary)] == ["-", "-"]
    page = msbench.report(results).read_text()
    assert "scored with its best" in page
    assert "half of the seeds" not in page


def test_data_from_the_global_generators_has_an_instance_and_a_bound_for_each_seed():
    write(
        "mine.py",
        """
        import numpy as np
        from msbench import data
        from msbench_problems import Dataset

        @data
        def careless():
            return Dataset(np.random.randn(9, 3), np.random.randn(9))
        """,
    )
    trials = msbench.run(
        "plugins=[mine.py]", "data=careless", "solver=cd,fista", "seed=range(4)"
    ).trials
    assert set(trials.status) == {"solved"}
    assert trials.instance.nunique() == trials.lower_bound.nunique() == 4


def test_rerun_measures_again_and_keeps_the_history():
    first = inline(*SMALL, "solver=cd")
    again = inline(*SMALL, "solver=cd", "rerun=true")
    assert (first.trial[0], again.trial[0], stored()) == (1, 2, 2)
    assert (
        list(msbench.load("results").trials.trial) == list(inline(*SMALL, "solver=cd").trial) == [2]
    )


def test_an_edited_reference_reruns_only_the_rows_whose_bound_it_found():
    write("lead.py", ISTA)
    write("spare.py", ISTA.replace("def ista", "def spare"))
    text = """
        from msbench import problem
        from msbench_problems.formulations.lasso import lasso

        @problem(reference=["ista", "spare"])
        def mine(data):
            return lasso(data)
    """
    write("mine.py", text)

    def run():
        plugins = "plugins=[mine.py,lead.py,spare.py]"
        [row] = inline(*SMALL[1:], plugins, "problem=mine", "solver=cd").itertuples()
        return row.trial, row.instance

    first = run()
    write("spare.py", ISTA.replace("def ista", "def spare").replace("1.0", "0.9"))
    assert run() == first
    write("lead.py", ISTA.replace("1.0", "0.9"))
    assert run() == (2, first[1])


def install(site, name, version, requires=(), revision=None, body="", extras=()):
    """Lay a library out as pip does."""
    for old in Path(site).glob(f"{name}-*"):
        shutil.rmtree(old)
    write(f"{site}/{name}/__init__.py", body)
    info = f"{site}/{name}-{version}.dist-info"
    lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {r}" for r in requires)]
    write(f"{info}/METADATA", "\n".join(lines + [f"Provides-Extra: {e}" for e in extras]) + "\n")
    write(f"{info}/RECORD", f"{name}/__init__.py,sha256={hash(body)},{len(body)}\n")
    if revision:
        origin = {"url": "file:///repository", "vcs_info": {"vcs": "git", "commit_id": revision}}
        write(f"{info}/direct_url.json", json.dumps(origin))


@pytest.fixture
def variant(monkeypatch):
    """Gives the variant of a solver that imports the library `front` from two folders."""
    write("mine.py", ISTA.replace("        w, size", "        import front\n        w, size"))
    for site in ("last/site-packages", "first/site-packages"):
        Path(site).mkdir(parents=True)
        monkeypatch.syspath_prepend(Path(site).absolute())

    def planned():
        sys.path_importer_cache.clear()
        [trial] = make_plan(
            experiment.read(["plugins=[mine.py]", "solver=ista", *SMALL], {})
        ).trials()
        return trial.configuration.variant.id

    return planned


def test_a_library_underneath_is_part_of_the_variant(variant):
    site = "first/site-packages"
    needs = ["engine>=1", "spare; extra == 'spare'", "checker; extra == 'test'"]
    install(site, "front", "1", needs, extras=["spare", "test"])
    seen = []
    for name, version in (("engine", "1"), ("engine", "2"), ("spare", "1")):
        install(site, name, version)
        seen.append(variant())
    assert len(set(seen)) == 3
    install(site, "checker", "1")
    install(site, "unrelated", "1")
    assert variant() == seen[-1]


def test_another_revision_or_build_of_one_version_is_another_variant(variant):
    seen = []
    for details in (
        {"revision": "a" * 40},
        {"revision": "b" * 40},
        {"body": "x = 1"},
        {"body": "x = 2"},
    ):
        install("first/site-packages", "front", "1", **details)
        seen.append(variant())
    assert len(set(seen)) == 4


def test_of_two_copies_the_one_that_python_imports_counts(variant):
    install("first/site-packages", "front", "1", ["engine"])
    install("last/site-packages", "front", "5")
    install("last/site-packages", "engine", "1")
    before = variant()
    install("last/site-packages", "front", "6")
    assert variant() == before
    install("first/site-packages", "front", "2", ["engine"])
    upgraded = variant()
    write("first/site-packages/engine.py", "")  # No installer knows of this copy.
    assert len({before, upgraded, variant()}) == 3


def test_scs_is_among_the_versions_of_cvxpy():
    [versions] = inline(*SMALL, "solver=cvxpy").versions
    assert {"cvxpy", "scs", "clarabel", "numpy", "python"} <= json.loads(versions).keys()


@pytest.mark.slow
def test_a_comment_in_the_harness_discards_nothing_but_its_code_does():
    shutil.copytree(Path(msbench.__file__).parent, "copy/msbench")
    clock = Path("copy/msbench/trial/clock.py")

    def run():
        environment = os.environ | {"PYTHONPATH": str(Path("copy").absolute())}
        return command("run", *SMALL, "solver=fista", "cluster=inline", env=environment).stderr

    run()
    text = clock.read_text()
    clock.write_text(
        "# A comment.\n" + text.replace('"""Wall', '"""Another docstring. Wall') + "\n\n"
    )
    assert "1 already stored" in run()
    clock.write_text(text.replace("2e-4", "3e-4"))
    assert "0 already stored" in run()
    assert msbench.load("results", history=True).trials.protocol.nunique() == 2


@pytest.mark.parametrize(
    "name",
    [
        "a#b.csv",
        "a,b (1).csv",
        "it's.csv",
        'say "x" \\.csv',
        "é ${HOME}.csv",
        "1e3",
        "range(3)",
        "[a]=b",
    ],
)
def test_a_label_runs_again_as_overrides(name):
    def planned(arguments, keywords):
        [trial] = make_plan(experiment.read(arguments, keywords)).trials()
        return trial.configuration

    write(name, ROWS.format(3))
    write("conf/beside.txt", "1\n2\n")
    file = write(
        "conf/e.yaml", "problem: {name: lasso, lam: 2, weights: beside.txt}\nsolver: fista"
    )
    path = "'" + name.replace("'", "\\'").replace("${", "\\${") + "'"
    given = [str(file), "data=file", f"data.path={path}", "data.drop=[a]", "solver.restart=false"]
    first = planned([*given, "stop.memory=1GB"], {})
    assert first.parameters["data.path"] == name
    again = planned(shlex.split(first.label.overrides), {})
    assert (again.key, again.budget) == (first.key, first.budget)


def test_a_label_says_where_a_default_was_set_to_null():
    write("mine.py", ISTA.replace("step: float = 1.0", "step: float = 1.0, cap: int | None = 3"))
    labels = inline(*SMALL, "plugins=[mine.py]", "solver=ista", "solver.cap=3,null").label
    assert [label.partition("solver=ista")[2] for label in labels] == ["", " solver.cap=null"]


def test_compare_matches_files_by_content_and_sees_a_changed_problem():
    def run(out, path, target, *more):
        write(path, ROWS.format(target))
        inline("data=file", f"data.path={path}", "solver=cd", f"out={out}", *more)

    run("a", "d.csv", 3)
    run("moved", "elsewhere/d.csv", 3)
    run("edited", "d.csv", 4)
    assert command("compare", "a", "moved").returncode == 0
    edited = command("compare", "a", "edited")
    assert edited.returncode == 2
    assert "the data has changed" in edited.stderr

    text = """
        from msbench import problem
        from msbench_problems.formulations.lasso import lasso

        @problem(reference="fista")
        def mine(data):
            return lasso(data, lam={})
    """
    for out, lam in (("one", 1), ("two", 2)):
        write("mine.py", text.format(lam))
        run(out, "d.csv", 3, "plugins=[mine.py]", "problem=mine,lasso")
    assert "the problem itself has changed" in command("compare", "one", "two").stdout


def test_a_reloaded_module_runs_its_new_code():
    write("reloaded.py", ISTA)
    write(
        "script.py",
        f"""
        import importlib, pathlib, msbench, reloaded

        def steps():
            results = msbench.run(*{SMALL}, solver=reloaded.ista, cluster="inline")
            print(results.trials.steps[0])

        steps()
        file = pathlib.Path("reloaded.py")
        file.write_text(file.read_text().replace("step / ", "0.25 * step / "))
        importlib.reload(reloaded)
        steps()
        """,
    )
    before, after = map(int, subprocess.check_output([sys.executable, "script.py"]).split())
    assert after > 3 * before


def test_data_from_a_generator_without_a_seed_is_the_same_for_all_solvers():
    @msbench.data
    def unseeded():
        values = np.random.default_rng().standard_normal((20, 4))
        return Dataset(values[:, 1:], values[:, 0])

    for solver in ("cd", "fista"):
        inline("problem=lasso", f"solver={solver}", "seed=0,1", data=unseeded)
    trials = msbench.load("results").trials
    assert trials.instance.nunique() == trials.null_objective.nunique() == 2
    assert np.random.default_rng().random() != np.random.default_rng().random()
