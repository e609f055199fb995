"""`msbench new` and `msbench check`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import msbench
from msbench.plugins.registry import Registry
from support import ISTA, PEERS, SMALL, command, inline, write

slow = pytest.mark.slow


@slow
@pytest.mark.parametrize("name", sorted(set(Registry.load().names("solver")) - set(PEERS)))
def test_every_built_in_solver_passes(name):
    assert msbench.check(Registry.load().get("solver", name).function)


@slow
@pytest.mark.parametrize("kind", ["problem", "penalty", "loss"])
def test_every_other_built_in_passes(kind):
    registry = Registry.load()
    assert msbench.check(*(registry.get(kind, name).function for name in registry.names(kind)))


@slow
def test_wrong_solvers_fail_with_their_cause():
    write(
        "half.py",
        ISTA.replace("def ista", "def half").replace("gradient(w), size)", "gradient(w), size / 2)")
        + """
    import numpy as np

    @solver
    def zeros(problem: Composite):
        return problem.start()

    @solver
    def careless(problem: Composite):
        problem.y[0] += 1
        return problem.start() + np.random.default_rng().random()
    """,
    )
    done = command("check", "half.py")
    assert done.returncode == 1
    for line in (
        "FAIL half: solves lasso: its error stays at",
        "optimal for about 0.5 times lam",
        "The answer is all zeros",
        "FAIL careless: leaves its input alone",
        "FAIL careless: repeats under a seed",
        "ok   half: repeats under a seed",
    ):
        assert line in done.stdout


@slow
@pytest.mark.parametrize(
    ("right", "wrong", "fault"),
    [
        ("inside / 2)", "inside / 3)", "gradient matches differences"),
        ("u * u / 2", "u * u / 4", "parts agree"),
        ("u * u / 2", "u * u / 2 - 99", "lower bound is one"),
        ("choice(L1)", "choice(Lax)", "proximal map is optimal"),
    ],
)
def test_wrong_problems_fail(right, wrong, fault):
    command("new", "mine", "--kind", "problem")
    lax = "\nfrom msbench_problems import penalty\n@penalty\nclass Lax(L1):\n"
    lax += "    def shrink(self, u, step):\n        return max(u - step / 2, 0.0)\n"
    write("mine.py", Path("mine.py").read_text().replace(right, wrong) + lax * ("Lax" in wrong))
    with pytest.raises(AssertionError, match=fault):
        msbench.check("mine.py")


def test_a_plugin_loss_is_taken_by_the_general_solvers():
    command("new", "mine", "--kind", "problem")
    text = Path("mine.py").read_text().replace("    width: float\n", "    width: float = 1.0\n")
    write(
        "mine.py",
        text.replace("class Huber", "from msbench_problems import loss\n@loss\nclass Huber"),
    )
    chosen = (
        "problem=glm",
        "problem.loss=huber",
        "problem.width=0.5",
        "solver=cd,saga,newton,fista",
    )
    assert set(inline("plugins=[mine.py]", *SMALL[1:], *chosen).status) == {"solved"}


@slow
@pytest.mark.parametrize("kind", ["solver", "numba", "problem", "data"])
def test_new_files_run_as_their_hints_say(kind):
    hints = command("new", "mine", "--kind", kind).stdout.splitlines()[1:]
    assert len(hints) == 2
    for hint in hints:
        subprocess.run(f"{sys.executable} -m {hint}", shell=True, check=True, capture_output=True)
    assert set(msbench.load("results").trials.status) == {"solved"}
    assert command("new", "mine", "--kind", kind).returncode == 2


@slow
def test_a_new_package_installs_passes_its_tests_and_has_an_asv_suite():
    command("new", "mine", "--kind", "package")
    site, bin_folder = Path("site").absolute(), Path(sys.executable).parent
    environment = os.environ | {"PATH": f"{bin_folder}:{os.environ['PATH']}"}
    script = f"""
        uv pip install -q --python {sys.executable} --no-deps --target {site} .
        PYTHONPATH={site}:$PYTHONPATH sh -ec 'pytest -q; msbench run experiment.yaml'
        git init -q; git add -A; git -c user.name=test -c user.email=test@example.org commit -qm new
        asv machine --yes; PYTHONPATH= asv run --quick --bench steps
    """
    done = subprocess.run(
        ["bash", "-ec", script], cwd="mine", env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "failed" not in done.stdout
    assert len(re.findall(r"_mine_\w+\.track_steps +\d", done.stdout)) == 2
