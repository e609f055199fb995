"""asv itself, on scratch repositories."""

import json
import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import msbench
from msbench.config import experiment
from msbench.plan.grid import make_plan
from repositories import ROOT, commit, copy_of_msbench, git
from support import ISTA, SMALL, command, write


def asv(*words):
    """With only what an activated environment would give it."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "PYTHONPATH": ""}
    return subprocess.run(
        [sys.executable, "-m", "asv", *words], capture_output=True, text=True, env=environment
    )


@pytest.mark.slow
def test_continuous_catches_a_slowdown_in_a_helper_of_another_files_kernel():
    copy_of_msbench()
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


def filed_names():
    index = json.loads(Path(".asv/results/benchmarks.json").read_text())
    return {name.split(".")[1]: entry["code"] for name, entry in index.items() if name != "version"}


def test_a_reused_sweep_is_filed_under_its_own_commit_and_its_name_stays():
    git("init", "-q", "-b", "main")
    write(".gitignore", "results\n.asv\nasv.conf.json\n")
    for _ in range(2):
        head = commit()
        results = msbench.run(*SMALL, "solver=cd", "problem.intercept=true", "cluster=inline")
        assert head[:8] in command("asv", "results").stdout
    assert results.ids == (1,)
    assert results.trials.commit[0] != head
    # This is the name that the first release gave it.
    assert list(filed_names()) == ["lasso_intercept_True_gaussian_n_30_p_20_cd_f3c3"]


@pytest.mark.slow
def test_no_two_files_share_a_name_and_each_keeps_its_own():
    git("init", "-q", "-b", "main")
    commit()
    deep = "a very long path/that goes on for/more than the seventy letters/that a name can hold"
    paths = [str(write(f"{deep}/{k}.csv", f"1,{k + 1}\n2,1\n")) for k in range(400)]

    def file(paths):
        msbench.run("cluster=inline", "solver=fista", data={"name": "file", "path": paths})
        assert command("asv", "results").returncode == 0
        return filed_names()

    first = file(paths)
    assert len(first) == 400
    assert len({len(name) for name in first}) == 2  # Some short names did collide.
    shutil.rmtree("results")
    shutil.copy(paths[0], "moved.csv")
    assert file(["moved.csv", *paths[:0:-1]]).keys() == first.keys()
    write(paths[1], "1,7\n2,9\n")
    assert len(file(paths[1])) == 401


def test_a_filed_commit_is_drawn_after_asv_rewrites_its_list_and_the_branch_is_deleted():
    git("init", "-q", "-b", "main")
    write(".gitignore", "results\n.asv\nasv.conf.json\n")
    commit()
    git("checkout", "-q", "-b", "idea")
    filed = commit("only on the branch")
    msbench.run(*SMALL, "solver=fista", "cluster=inline")
    assert command("asv", "results").returncode == 0
    git("checkout", "-q", "main")
    git("branch", "-q", "-D", "idea")
    git("reflog", "expire", "--expire=now", "--all")
    git("gc", "-q", "--prune=now")
    write(".asv/results/benchmarks.json", '{"version": 2}')  # As `asv run` leaves it.

    done = asv("publish")
    assert done.returncode == 0, done.stdout + done.stderr
    index = json.loads(Path(".asv/html/index.json").read_text())
    [revision] = (number for number, own in index["revision_to_hash"].items() if own == filed)
    [graph] = Path(".asv/html/graphs").glob("branch-*/**/*.steps.json")
    assert [point[0] for point in json.loads(graph.read_text())] == [int(revision)]


def test_our_own_suite_covers_every_family_of_solvers():
    plan = make_plan(experiment.read([str(ROOT / "benchmarks" / "solvers.yaml")], {}))
    covered = {trial.calls.solver.address.module.split(".")[1] for trial in plan.trials()}
    families = {path.parent.name for path in ROOT.glob("solvers/*/*/__init__.py")}
    assert covered == families - {"kernels"}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_published_pages_draw_a_graph_without_a_network():
    from playwright.sync_api import sync_playwright

    git("init", "-q", "-b", "main")
    write(".gitignore", "results\n.asv\nasv.conf.json\n")
    for _ in range(2):
        commit()
        msbench.run(*SMALL, "solver=fista", "cluster=inline")
        assert command("asv", "results").returncode == 0
    assert asv("publish").returncode == 0

    handler = partial(SimpleHTTPRequestHandler, directory=Path(".asv/html").absolute())
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        home, elsewhere, errors = f"http://127.0.0.1:{server.server_port}/", [], []
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.route(lambda url: not url.startswith(home), lambda r: elsewhere.append(r.abort()))
        page.on("pageerror", errors.append)
        page.goto(home)
        page.locator("a.benchmark-container").first.click()
        page.locator("#main-graph canvas.flot-base").wait_for()
        server.shutdown()
    assert (elsewhere, errors) == ([], [])
