"""`msbench continuous`, `bisect` and `history`, on real repositories.

Planted slowdowns are large, since a test must not rest on times. tools/gate_errors.py has
small ones.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from clusters import Dask
from msbench.environments import tools
from msbench.environments.builder import Builder
from msbench.model.duel import Aim
from msbench.trial.ratio import Ratio
from repositories import commit, copy_of_msbench, git
from support import command, write

slow = pytest.mark.slow
WRAPPER = """
    from msbench import solver
    import mylib

    @solver
    def mine(problem, step: float = mylib.STEP):
        yield from mylib.descend(problem, step)
"""
EXPERIMENT = """
    plugins: [wrapper.py]
    solver: mine
    problem: lasso
    data: {name: gaussian, n: 30, p: 20}
    seed: range(2)
"""
QUICK = "bench/experiment.yaml", "--seconds=200", "--least-effect=0.5"
UNTIMED = "bench/experiment.yaml", "--seconds=0"


def library(folder="", step=1.0, body="pass"):
    write(
        f"{folder}mylib/__init__.py",
        f"""
        import time, numpy as np
        STEP = {step}

        def descend(problem, step):
            w, size = problem.start(), step / problem.lipschitz()
            {body}
            while True:
                w = problem.prox(w - size * problem.gradient(w), size)
                yield w
        """,
    )


@pytest.fixture
def first():
    git("init", "-q", "-b", "main")
    write(".gitignore", "*.json\n*.md\n.asv\nkeys\nworker-*\nscheduler*\n")
    write("bench/wrapper.py", WRAPPER)
    write("bench/experiment.yaml", EXPERIMENT)
    library()
    return commit("first")


def gate(*arguments):
    done = command("continuous", *arguments, "--json=found.json", "--markdown=found.md")
    assert done.returncode in (0, 1), done.stderr
    found = json.loads(Path("found.json").read_text())
    assert done.returncode == (found["verdict"] == "regression")
    return found, {change["kind"] for change in found["changes"]}


def test_the_rule_keeps_its_error_rates_over_all_its_looks():
    rng, aim = np.random.default_rng(0), Aim(30, 0.05, 0.05 / 24)

    def verdict(slowdown, noise):
        logs = list(np.log1p(slowdown) + noise * rng.standard_normal(10))
        ratios = (Ratio.of(logs[:count], aim.alpha) for count in range(1, 11))
        settled = next((ratio for ratio in ratios if ratio.settles(aim)), None)
        return settled.verdict(aim.least_effect) if settled else "undecided"

    def share(word, slowdown, noise):
        return np.mean([verdict(slowdown, noise) == word for _ in range(400)])

    assert 6 * max(share("slower", 0, 0.01), share("slower", 0, 0.04)) <= 0.05
    assert share("slower", 0.05, 0.01) >= 0.9
    assert share("slower", 0.1, 0.04) >= 0.95
    assert share("unchanged", 0.05, 0.04) <= 0.05


def test_an_unknown_revision_is_named(first):
    done = command("continuous", "mian", ".", *QUICK, "--markdown=found.md")
    assert done.returncode == 2
    assert "'mian' is no revision" in done.stderr
    assert "is no revision" in Path("found.md").read_text()


def test_a_plugin_that_does_not_import_is_named_first(first):
    write("bench/wrapper.py", "import nowhere")
    done = command("continuous", "HEAD", ".", *QUICK)
    assert done.returncode == 2
    assert "nowhere" in done.stderr and "unknown solver" not in done.stderr


def test_a_module_that_would_come_from_the_working_tree_on_both_sides_is_refused(
    first, monkeypatch
):
    Path("src").mkdir()
    Path("mylib").rename("src/mylib")
    commit()
    monkeypatch.setenv("PYTHONPATH", str(Path("src").resolve()))
    done = command("continuous", "HEAD", ".", *QUICK)
    assert done.returncode == 2
    assert "mylib is imported from" in done.stderr


@slow
def test_the_working_tree_is_measured_and_left_as_it_is(first):
    library(body="time.sleep(0.05); more = np.ones(10**7)")
    before = git("status", "--porcelain"), git("for-each-ref"), git("worktree", "list")
    found, kinds = gate("HEAD", ".", *QUICK)
    assert kinds == {"slower", "more memory"}
    assert found["configurations"][0]["ratio"] > 3
    assert Path("found.md").read_text().startswith("**Regression.** 1 configuration compared")
    assert (git("status", "--porcelain"), git("for-each-ref"), git("worktree", "list")) == before
    assert gate(".", "HEAD", *QUICK)[1] == {"faster"}


@slow
def test_each_side_has_its_own_defaults_and_a_given_value_reaches_both(first):
    library(step=0.25)
    commit()
    assert gate(first, "HEAD", *UNTIMED)[1] == {"more steps"}
    assert not gate(first, "HEAD", *UNTIMED, "solver.step=0.25")[1]
    assert gate(first, "HEAD", *UNTIMED, "stop.steps=20")[1] == {"less accurate"}


@slow
def test_a_lost_solve_fails_and_a_spent_budget_does_not(first):
    found, _ = gate("HEAD", "HEAD", *UNTIMED)
    assert found["verdict"] == "undecided"
    library(body="raise KeyError('broken')")
    assert gate("HEAD", ".", *QUICK)[1] == {"no longer solved"}


@slow
def test_both_sides_meet_the_heads_problem_and_a_new_solver_is_passed_over(first):
    problem = """
    from msbench import problem
    from msbench_problems.formulations.lasso import lasso

    @problem(reference="cd")
    def own(data):
        return lasso(data, lam_ratio={})
    """
    write("bench/wrapper.py", WRAPPER + problem.format(0.9))
    base = commit()
    added = "\n    @solver\n    def added(problem):\n        return problem.start()\n"
    write("bench/wrapper.py", WRAPPER + problem.format(0.01) + added)
    found, kinds = gate(base, ".", *UNTIMED, "problem=own", "solver=mine,added")
    [row] = found["configurations"]
    assert not kinds and row["steps"]["base"] == row["steps"]["head"] > 20
    assert "solver=added is not compared" in found["notes"][-1]


@slow
def test_a_new_wrapper_and_its_new_helper_are_lent_to_the_base_with_a_note(first):
    write("bench/helper.py", "")
    write("bench/other.py", WRAPPER.replace("import mylib", "import helper, mylib"))
    write("bench/experiment.yaml", EXPERIMENT.replace("wrapper", "other"))
    found, _ = gate("HEAD", ".", *UNTIMED)
    assert found["compared"] == 1
    assert "HEAD has no bench/other.py" in found["notes"][-1]


@slow
def test_a_duel_repeats_the_steps_of_each_point_of_a_path(first):
    library(body="time.sleep(0.02)")
    assert gate("HEAD", ".", *QUICK, "problem.path=5", "seed=0")[1] == {"slower"}


@slow
def test_a_gross_slowdown_gets_the_time_to_be_told(first):
    library(body="time.sleep(1)")
    assert gate("HEAD", ".", "bench/experiment.yaml", "--seconds=8")[1] == {"slower"}


PROJECT = """
    [project]
    name = "mylib"
    version = "1"
    [build-system]
    requires = ["hatchling"]
    build-backend = "hatchling.build"
"""


@slow
@pytest.mark.parametrize("is_installed", [False, True], ids=["required", "installed"])
def test_a_package_in_a_subfolder_is_built_for_each_side(
    first, is_installed, monkeypatch, tmp_path_factory
):
    shutil.rmtree("mylib")
    write("python/pyproject.toml", PROJECT)
    library("python/")
    if is_installed:
        site = tmp_path_factory.mktemp("elsewhere") / "site-packages"
        words = "pip", "install", "--quiet", f"--target={site}", "./python"
        subprocess.run([sys.executable, "-m", "uv", *words], check=True)
        monkeypatch.setenv("PYTHONPATH", str(site))
    else:
        solver = "solver: {name: mine, requires: ../python}"
        write("bench/experiment.yaml", EXPERIMENT.replace("solver: mine", solver))
        write("bench/wrapper.py", WRAPPER.replace("= mylib.STEP", "= 1.0"))
    base = commit()
    library("python/", body="size /= 4")
    assert gate(base, commit(), *UNTIMED)[1] == {"more steps"}


def as_package():
    shutil.rmtree("mylib")
    library("src/")
    write(
        "pyproject.toml",
        """
        [project]
        name = "mylib"
        version = "1"
        dependencies = ["msbench-optim"]
        entry-points."msbench.plugins".mine = "mylib.wrapper"
        [build-system]
        requires = ["hatchling"]
        build-backend = "hatchling.build"
        """,
    )
    Path("bench/wrapper.py").rename("src/mylib/wrapper.py")
    write("bench/experiment.yaml", EXPERIMENT.replace("plugins: [wrapper.py]", ""))
    return commit("package")


@slow
def test_a_package_is_built_for_each_side_and_runs_on_a_remote_worker(first, processes):
    base = as_package()
    library("src/", body="time.sleep(0.05)")
    dask = Dask(processes)
    dask.add_worker()
    assert gate(base, ".", *QUICK, *dask.arguments)[1] == {"slower"}
    assert not Path("build").exists()


@slow
def test_msbench_measures_its_own_solvers(monkeypatch):
    copy_of_msbench()
    fista = Path("solvers/msbench_solvers/proximal/fista.py")
    line = "    problem, restore = centred(problem)\n"
    fista.write_text(fista.read_text().replace(line, f"{line}    __import__('time').sleep(0.05)\n"))
    write("msbench/trial/clock.py", "raise SystemExit('the harness of one side is never run')")
    monkeypatch.setenv("PYTHONSAFEPATH", "1")  # As for the installed command.
    overrides = "problem=lasso", "data.n=30", "data.p=20", "solver=fista"
    assert gate("HEAD", ".", *overrides, *QUICK[1:])[1] == {"slower"}

    write("msbench/jit/compilation.py", "raise KeyError('each side compiles in its own way')")
    assert gate("HEAD", ".", *overrides[:3], "solver=cd", "--seconds=0")[1] == {"no longer solved"}


@slow
def test_bisection_finds_the_commit_and_skips_one_that_is_broken(first):
    commits = []
    # The broken one is the third of six, so it is the first to be tried.
    bodies = ["pass", "pass", "syntax error", "pass", *["time.sleep(0.05)"] * 2]
    for k, body in enumerate(bodies):
        library(body=f"{body}  # {k}")
        commits.append(commit(f"number {k}"))
    done = command("bisect", first, "HEAD", *QUICK, "seed=0")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.splitlines()[-1] == commits[4]
    assert "skip" in done.stdout
    assert git("rev-parse", "HEAD") == commits[-1]


@slow
def test_history_files_each_commit_once_against_one_baseline(first):
    library(body="time.sleep(0.05)")
    second = commit()
    arguments = "bench/experiment.yaml", "seed=0", "--seconds=5"
    assert "Filed 1 commit" in command("history", first, *arguments).stdout
    assert "Filed 1 commit" in command("history", f"{first}..HEAD", *arguments).stdout
    assert "Filed 0 commits" in command("history", f"{first}..HEAD", *arguments).stdout
    assert (
        "Filed 1 commit"
        in command("history", "HEAD", *arguments, "--seconds=0", "stop.steps=9").stdout
    )
    assert ".asv" not in git("status", "--porcelain")
    [path] = Path(".asv/results").glob(f"*/{second[:8]}-msbench.json")
    filed = json.loads(path.read_text())["results"]
    ratios = [value[0][0] for name, value in filed.items() if name.endswith(".time")]
    assert len(ratios) == 2 and min(ratios) > 3


@slow
def test_the_baseline_of_a_history_is_the_first_commit_that_works(first):
    library(body="syntax error")
    commit()
    library(body="pass  # Mended.")
    commit()
    done = command("history", f"{first}..HEAD", *UNTIMED, "seed=0")
    assert done.stdout.count("skip") == 1 and "Filed 1 commit" in done.stdout


@slow
def test_a_library_gets_a_gate_that_runs_and_a_workflow_that_passes_actionlint():
    git("init", "-q", "-b", "main")
    kept = write("benchmarks/__init__.py", "# Mine.\n")
    commit()
    assert command("new", "mine", "--kind", "benchmarks").returncode == 0
    assert kept.read_text() == "# Mine.\n"
    found, _ = gate("HEAD", ".", "benchmarks/experiment.yaml", "--seconds=0")
    assert found["compared"] == 2
    parts = Builder().environment("conda:actionlint", Path(), None).parts
    actionlint = shutil.which("actionlint", path=tools.search_path(parts))
    subprocess.run([actionlint, ".github/workflows/benchmarks.yml"], check=True)
