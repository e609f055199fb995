"""asv itself, on scratch repositories."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import msbench
from support import ISTA, SMALL, command, write

ROOT = Path(__file__).parents[1]


def git(*words):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    return subprocess.check_output(["git", *identity, *words], text=True).strip()


def commit():
    git("add", "-A")
    git("commit", "-q", "--allow-empty", "-m", "change")
    return git("rev-parse", "HEAD")


def asv(*words):
    """With only what an activated environment would give it."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "PYTHONPATH": ""}
    return subprocess.run(
        [sys.executable, "-m", "asv", *words], capture_output=True, text=True, env=environment
    )


@pytest.mark.slow
def test_continuous_catches_a_slowdown_in_a_helper_of_another_files_kernel():
    for name in git("-C", str(ROOT), "ls-files").splitlines():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, name)
    git("init", "-q", "-b", "main")
    commit()
    helper = Path("solvers/msbench_solvers/kernels/shuffle.py")
    [line] = (line for line in helper.read_text().splitlines() if line.startswith("    state[0] ="))
    slow = "    for _ in range(60):\n        state[0] ^= state[0] >> np.uint64(7)\n    " + line
    helper.write_text(helper.read_text().replace(line, slow))
    commit()
    asv("machine", "--yes")
    done = asv(
        "continuous", "--bench", "dual_cd.*time_to_target", "--factor", "1.3", "HEAD~", "HEAD"
    )
    assert done.returncode == 1, done.stdout + done.stderr
    assert "PERFORMANCE DECREASED" in done.stdout, done.stdout
    assert asv("publish").returncode == 0
    assert any(
        "dual_cd" in name
        for name in json.loads(Path(".asv/html/index.json").read_text())["benchmarks"]
    )


def test_filed_sweeps_are_published_and_their_regression_is_flagged():
    git("init", "-q", "-b", "main")
    write(".gitignore", "results\n.asv\nasv.conf.json\n")
    commits = []
    for k, step in enumerate(["1.0"] * 3 + ["0.3"] * 3):
        write("mine.py", ISTA.replace("= 1.0", f"= {step}") + f"    # {k}\n")
        commits.append(commit())
        msbench.run(*SMALL, "plugins=[mine.py]", "solver=ista", "seed=0,1", "cluster=inline")
        assert commits[-1][:8] in command("asv", "results").stdout
    assert asv("publish").returncode == 0
    flagged = json.loads(Path(".asv/html/regressions.json").read_text())["regressions"]
    [steps] = (entry for entry in flagged if entry[0].endswith(".steps"))
    revisions = json.loads(Path(".asv/html/index.json").read_text())["revision_to_hash"]
    assert revisions[str(steps[-1][0][1])] == commits[3]

    write("mine.py", ISTA)
    msbench.run(*SMALL, "plugins=[mine.py]", "solver=ista", "cluster=inline")
    assert "uncommitted changes" in command("asv", "results").stderr
