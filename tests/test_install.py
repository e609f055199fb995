"""The package as users get it: installed away from the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(*words):
    return subprocess.run(
        list(map(str, words)), check=True, stdout=subprocess.PIPE, text=True
    ).stdout


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_default_experiment(source):
    run(sys.executable, "-m", "venv", "env")
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run("env/bin/pip", "wheel", "-q", "--no-deps", "-w", "dist", ROOT)
        [requirement] = Path("dist").iterdir()
    run("env/bin/pip", "install", "-q", requirement)
    assert "working_set" in run("env/bin/msbench", "run")
    installed = {path.name for path in Path("env").glob("lib/*/site-packages/*")}
    assert "msbench_solvers" in installed
    assert not installed & {"solvers", "problems", "conf", "tests"}
