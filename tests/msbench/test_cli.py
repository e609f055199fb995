import pstats
import subprocess
import sys

import pytest

import msbench
from support import SMALL, command, write


def test_the_default_experiment_solves_everything_and_then_comes_from_the_store():
    first, second = command("run"), command("run")
    assert first.returncode == second.returncode == 0
    assert set(msbench.load("results").trials.status) == {"solved"}
    assert "48 already stored, 0 to run" in second.stderr
    assert first.stdout == second.stdout
    assert "svm on breast_cancer" in first.stdout
    assert "\x1b" not in first.stdout + first.stderr
    assert command("export", "results", "all.csv").stdout.startswith("Wrote 48 rows")


def test_a_dry_run_prints_an_equivalent_experiment_and_writes_nothing(tmp_path):
    printed = command("run", "--dry-run", "-m", *SMALL, "solver=cd,fista", "seed=range(5)").stdout
    assert printed.endswith("# 10 trials\n")
    assert not list(tmp_path.iterdir())
    assert command("run", "--dry-run", write("again.yaml", printed)).stdout == printed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run solver=cdd", "Did you mean 'cd'"),
        ("run problem=svm data=file data.path=three.csv", "three.csv: two classes are needed"),
        ("run out=three.csv/results", "cannot create the folder"),
        ("export nowhere a.csv", "holds no results"),
        ("list solvr", "Did you mean 'solver'"),
    ],
)
def test_bad_input_exits_2_without_a_traceback(arguments, cause):
    write("three.csv", "a,y\n1,1\n2,2\n3,3\n")
    done = command(*arguments.split())
    assert done.returncode == 2
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(("arguments", "absent"), [("--help", "numpy"), ("run --dry-run", "numba")])
def test_heavy_libraries_load_only_where_they_are_used(arguments, absent):
    words = [sys.executable, "-X", "importtime", "-m", "msbench", *arguments.split()]
    lines = subprocess.run(words, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in imported
    assert not imported & {absent, "pandas", "distributed", "sklearn", "altair"}


def test_a_profile_names_the_kernel_that_takes_the_time():
    write(
        "hot.py",
        """
        import numba
        from msbench import solver

        @numba.njit
        def grind(count):
            total = 0.0
            for k in range(count):
                total = (total + k) ** 0.5
            return total

        @solver
        def hot(problem):
            yield problem.start() * grind(5_000_000)
        """,
    )
    assert (
        command("run", *SMALL, "plugins=[hot.py]", "solver=hot", "cluster=inline").returncode == 0
    )
    done = command("profile", "results", "1", "--save=hot.prof")
    heaviest = next(line for line in done.stdout.splitlines() if "%" in line)
    assert "grind" in heaviest and "hot.py:" in heaviest
    assert pstats.Stats("hot.prof").total_calls
