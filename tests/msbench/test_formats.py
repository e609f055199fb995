"""Results that a released version wrote open whole. That version itself writes them here."""

import io
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import msbench
from msbench.analysis.overview import Overview
from msbench.store import formats
from support import command, inline, write

ROOT = Path(__file__).parents[2]
FORMAT_1_RELEASE = "05e2860"
FILE = Path("results/results.sqlite")
PLUGINS = """
    from msbench import Claim, Estimate, Plot, observer, problem, solver, study
    from msbench_problems.formulations.lasso import lasso

    @problem(reference="fista")
    def plain(data, weights: list[float] | None = None):
        return lasso(data, weights=weights)

    @solver
    def raises(problem):
        yield from [problem.start()] * 3
        raise ValueError("no é good")

    @solver(restart="tol")
    def box(problem, tol=1.0):
        w, size = problem.start(), 1 / problem.lipschitz()
        for _ in range(int(min(1 / tol, 999))):
            w = problem.prox(w - size * problem.gradient(w), size)
        return w

    @observer
    class Counts:
        def __init__(self, instance):
            self.seen = 0

        def see(self, answer):
            self.seen += 1

        def metrics(self):
            return {"seen": self.seen}

    @study
    def mine(results):
        yield Claim("some solved", Estimate.rate(results.trials.status == "solved"), low=0.1)
        yield Plot("steps", "seed", "steps", {"all": enumerate(results.trials.steps)})
"""
SMALL = ("plugins=[mine.py]", "problem=plain", "data=gaussian", "data.n=30", "data.p=3")
OLD_SWEEPS = f"""
    import pickle
    from pathlib import Path
    import msbench

    def run(*words):
        msbench.run("cluster=inline", *words)

    run(*{SMALL}, "solver=fista,box,raises,dual_cd", "seed=0,1", "study=mine")
    run(*{SMALL}, "solver=fista", "observer=counts", "stop.repeats=2", "problem.weights=[1,2,3]")
    run("problem=tsybakov", "problem.budget=50", "solver=finite_differences")
    for target in (3, 4):
        Path("d#1.csv").write_text(f"a,y\\n1,2\\n2,{{target}}\\n")
        run(*{SMALL[:2]}, "data=file", "data.path='d#1.csv'", "solver=fista", "rank=excess")
    for history in (False, True):
        results = msbench.load("results", history)
        frames = results.trials, results.traces, results.claims
        Path(f"frames-{{history}}").write_bytes(pickle.dumps(frames))
"""


@pytest.fixture(scope="module")
def written_by_release(tmp_path_factory):
    archive = subprocess.run(["git", "-C", ROOT, "archive", FORMAT_1_RELEASE], capture_output=True)
    if archive.returncode:
        pytest.skip("this checkout lacks the history with the released commit")
    folder = tmp_path_factory.mktemp("released")
    code = folder / "code"
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(code, filter="data")
    write(code / "msbench_optim-0.1.0.dist-info/METADATA", "Name: msbench-optim\nVersion: 0.1.0\n")
    points = "[msbench.plugins]\nproblems = msbench_problems\nsolvers = msbench_solvers\n"
    write(code / "msbench_optim-0.1.0.dist-info/entry_points.txt", points)
    write(folder / "work/mine.py", PLUGINS)
    script = write(folder / "work/sweeps.py", OLD_SWEEPS)
    path = os.pathsep.join(str(code / root) for root in (".", "problems", "solvers", "conf"))
    environment = os.environ | {"PYTHONPATH": path}
    subprocess.run([sys.executable, script], cwd=script.parent, env=environment, check=True)
    return script.parent


@pytest.fixture(autouse=True)
def old_folder(written_by_release, in_scratch_folder):
    shutil.copytree(written_by_release, ".", dirs_exist_ok=True)
    assert format_version() == 1


def format_version():
    with closing(sqlite3.connect(FILE)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def assert_whole(history):
    """Every column of every old row is as the release itself showed it."""
    results = msbench.load("results", history)
    trials, traces, claims = pd.read_pickle(f"frames-{history}")
    assert {"solved", "error", "unsupported", "finished"} <= set(trials.status)
    for old, new in ((trials, results.trials), (traces, results.traces)):
        kept = new[new.trial.isin(old.trial)].reset_index(drop=True)
        pd.testing.assert_frame_equal(kept[old.columns], old, check_dtype=False, check_exact=True)
    assert len(claims) == 1
    pd.testing.assert_frame_equal(results.claims, claims)


@pytest.mark.parametrize("history", [False, True])
def test_reading_gives_every_trial_trace_and_column_and_changes_nothing(history):
    before = FILE.read_bytes()
    assert_whole(history)
    assert len(msbench.load("results", history).ids) == (12 if history else 11)
    assert FILE.read_bytes() == before


def test_a_sweep_upgrades_the_file_and_its_rows_meet_no_old_one():
    FILE.chmod(0o640)
    new = inline(*SMALL, "solver=cd", "seed=0,1")
    assert (format_version(), FILE.stat().st_mode & 0o777) == (formats.CURRENT, 0o640)
    assert_whole(history=True)
    tables = Overview(msbench.load("results")).tables
    solvers = [{row.variant.solver.name for row in table.rows} for table in tables]
    assert {"cd"} in solvers
    assert {"fista", "box", "raises", "dual_cd"} in solvers
    assert sum("stored in format 1" in table.title for table in tables) == len(tables) - 1

    again = inline(*SMALL, "solver=fista", "seed=0,1")  # It takes the place of two old rows.
    assert again.trial.min() > new.trial.max()
    assert len(msbench.load("results").ids) == 11 + 2


def test_an_upgrade_that_fails_leaves_the_old_file_as_it_was(monkeypatch):
    def interrupted(old, new):
        step(old, new)
        raise KeyboardInterrupt

    step, before = formats.STEPS[1], FILE.read_bytes()
    monkeypatch.setitem(formats.STEPS, 1, interrupted)
    with pytest.raises(KeyboardInterrupt):
        inline(*SMALL, "solver=cd")
    assert FILE.read_bytes() == before
    assert not list(FILE.parent.glob(".*"))


def test_the_commands_read_it_and_compare_it_with_new_results():
    inline(*SMALL, "solver=fista,box,raises", "seed=0,1", "out=new")
    inline(*SMALL[:2], "data=file", "data.path='d#1.csv'", "solver=fista", "rank=excess", "out=new")
    assert "4 configurations compared" in command("compare", "results", "new").stdout
    assert "raises on plain, error" in command("status", "results").stdout
    assert command("report", "results").returncode == 0
    assert format_version() == 1


@pytest.mark.skipif(
    os.geteuid() == 0 and not shutil.which("unshare"), reason="root writes anywhere"
)
def test_a_read_only_folder_can_be_read():
    export = [sys.executable, "-m", "msbench", "export", "results", "all.csv", "--history"]
    if os.geteuid() == 0:
        script = 'mount --bind -o ro results results && ! touch results/x 2>&- && exec "$@"'
        export = ["unshare", "-m", "sh", "-c", script, "sh", *export]
    FILE.chmod(0o444)
    FILE.parent.chmod(0o555)
    try:
        assert subprocess.check_output(export, text=True).startswith("Wrote 12 rows")
    finally:
        FILE.parent.chmod(0o755)
