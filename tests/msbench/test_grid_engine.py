"""A real one-node Grid Engine, in a network namespace of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import msbench
from grid_engine import ISOLATED
from support import SMALL

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("sge_execd"), reason="Grid Engine is not installed"),
    pytest.mark.skipif(os.geteuid() != 0, reason="a network namespace needs root"),
]
SGE = ("cluster=slurm", "cluster.system=sge", "cluster.host=127.0.0.1", "cluster.memory=1GB")


def sweep(*arguments):
    command = sys.executable, "-m", "msbench", "run", *SGE, "cluster.shared='job files'", *SMALL
    words = [*ISOLATED, Path("cell").absolute(), *command, *arguments]
    return subprocess.run(words, capture_output=True, text=True, timeout=600)


def test_a_sweep_runs_in_jobs_and_leaves_none():
    done = sweep("solver=fista", "seed=range(4)", "cluster.partition=main")
    assert done.returncode == 0, done.stderr
    assert list(msbench.load("results").trials.status) == ["solved"] * 4
    assert not list(Path("job files").iterdir())


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("cluster.partition=absent", "unknown queue"),
        ("cluster.setup=['echo no such module; exit 1']", "no such module"),
    ],
)
def test_jobs_that_cannot_run_stop_the_sweep_with_the_cause(setting, message):
    done = sweep("cluster.workers=1", setting)
    assert done.returncode == 2
    assert message in done.stderr
