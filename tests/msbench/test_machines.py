"""msbench runs within a machine's limits, and without what some machines lack."""

import math
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import msbench
from msbench.identity import resources
from msbench.identity.cache_folder import cache_folder
from msbench.jit import pruning
from support import SMALL, Distance, alive, command, wait_for, write


def test_the_tightest_cgroup_of_version_2_counts():
    write("proc/self/cgroup", "0::/slurm/job_7/step_0\n")
    write("sys/fs/cgroup/slurm/memory.max", "9000\n")
    write("sys/fs/cgroup/slurm/job_7/memory.max", "4000\n")
    write("sys/fs/cgroup/slurm/job_7/cpu.max", "250000 100000\n")
    write("sys/fs/cgroup/slurm/job_7/step_0/memory.max", "max\n")
    write("sys/fs/cgroup/slurm/job_7/step_0/cpu.max", "max 100000\n")
    write("sys/fs/cgroup/slurm/job_8/memory.max", "1\n")
    assert (resources.cgroup_memory(Path()), resources.cgroup_cores(Path())) == (4000, 2.5)


def test_a_container_of_version_1_sees_its_cgroup_at_the_root():
    write("proc/self/cgroup", "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n")
    write("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n")
    write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n")
    write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n")
    assert (resources.cgroup_memory(Path()), resources.cgroup_cores(Path())) == (5000, math.inf)
    write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "300000\n")
    assert resources.cgroup_cores(Path()) == 3


def test_the_hardware_threads_of_one_core_count_once():
    for cpu in range(4):
        siblings = f"{cpu % 2},{cpu % 2 + 2}\n"
        write(f"sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list", siblings)
    counts = [resources.physical_cores(cpus, Path()) for cpus in ({0, 2}, {0, 1}, {0, 1, 2, 9})]
    assert counts == [1, 2, 3]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has affinity masks")
def test_cores_follow_the_affinity_mask():
    program = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]);"
        "from msbench.identity.resources import cores; print(cores())"
    )
    assert subprocess.check_output([sys.executable, "-c", program]) == b"1\n"


def test_a_sweep_runs_when_no_cache_folder_can_be_written():
    blocked = str(write("a file", "").absolute() / "folder")  # Not even root can create this.
    Path("tmp").mkdir()
    names = "HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"
    environment = os.environ | dict.fromkeys(names, blocked) | {"TMPDIR": os.path.abspath("tmp")}
    write(
        "plugin.py",
        """
        from msbench import solver
        from msbench.jit import kernel

        @kernel
        def half(w):
            return w / 2

        @solver
        def halves(problem):
            return half(problem.start())
        """,
    )
    chosen = "plugins=[plugin.py]", "solver=halves", "seed=0"
    done = command("run", *SMALL, *chosen, env=environment)
    assert done.returncode == 0, done.stderr
    assert list(Path("tmp").glob("msbench-cache-*/kernels/*/*half*.nbi"))


def test_a_temporary_cache_that_others_can_write_is_not_used(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(write("a file", "").absolute()))
    monkeypatch.setenv("HOME", os.path.abspath("a file"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    usual = cache_folder()
    assert cache_folder() == usual
    usual.chmod(0o777)
    assert cache_folder() != usual


def test_old_kernels_are_pruned_and_then_the_least_recent():
    sizes_and_days = {"new": (0.6, 0), "small": (0.1, 1), "too much": (0.6, 2)}
    for root, folders in (("large", sizes_and_days), ("old", {"new": (0, 29), "idle": (0, 31)})):
        for name, (share, days) in folders.items():
            file = write(f"{root}/{name}/kernel.nbc", "")
            os.truncate(file, int(share * pruning.MOST_BYTES))
            os.utime(file.parent, (time.time() - days * 86_400,) * 2)
        pruning.prune(Path(root))
    assert sorted(os.listdir("large")) == ["new", "small"]
    assert os.listdir("old") == ["new"]


def test_the_watcher_for_other_systems_kills_a_busy_process_when_its_pipe_closes():
    theirs, ours = os.pipe()
    program = (
        f"from msbench.sandbox import lifeline; lifeline.start_watcher({theirs});"
        "print(flush=True); sum(range(10**15))"
    )
    options = {"pass_fds": [theirs], "start_new_session": True, "stdout": subprocess.PIPE}
    with psutil.Popen([sys.executable, "-c", program], **options) as process:
        try:
            process.stdout.readline()
            time.sleep(0.3)
            assert alive(process)
            assert not process.children()
            os.close(ours)
            wait_for(lambda: not alive(process), seconds=20)
        finally:
            process.kill()
            os.close(theirs)


@pytest.mark.parametrize(("limit", "status"), [(None, "out_of_memory"), ("2GB", "solved")])
def test_making_an_instance_may_take_the_larger_of_the_share_and_the_limit(
    monkeypatch, limit, status
):
    monkeypatch.setattr("msbench.identity.resources.memory", lambda: 500_000_000)
    write(
        "plugin.py",
        """
        import time
        import numpy as np
        from msbench import data
        from msbench_problems import Dataset

        @data
        def wasteful():
            held = np.ones(70_000_000)
            time.sleep(0.5)
            return Dataset(np.eye(3), held[:3].copy())
        """,
    )
    chosen = "plugins=[plugin.py]", "problem=lasso", "data=wasteful", "solver=fista", "seed=0"
    results = msbench.run(*chosen, "cluster.workers=1", f"stop.memory={limit or 'null'}")
    [trial] = results.records
    assert trial.status == status
    assert ("500 MB of memory (a worker's share)" in trial.message) == (limit is None)


BAD_DATA = """
    import os, time
    from msbench import data

    @data
    def bad(fault: str = ""):
        with open("calls", "a") as file:
            print("called", file=file)
        if fault == "crash":
            os._exit(3)
        time.sleep(1000 if fault == "hang" else 0)
        raise ValueError("no data")
"""


@pytest.mark.parametrize(
    ("fault", "cluster", "message"),
    [
        ("error", "cluster=inline", "no data"),
        ("error", "cluster.workers=2", "no data"),
        ("crash", "cluster.workers=2", "status 3 while the instance was made"),
        pytest.param("hang", "cluster.workers=2", "60 s off the clock", marks=pytest.mark.slow),
    ],
)
def test_data_that_cannot_be_made_is_tried_once_for_all_solvers(fault, cluster, message):
    write("bad.py", BAD_DATA)
    chosen = "plugins=[bad.py]", "problem=lasso", "data=bad", f"data.fault={fault}", "seed=0"
    limits = "stop.time=1", "stop.warmup=1"
    trials = msbench.run(*chosen, *limits, "solver=cd,fista,working_set", cluster).records
    assert [message in trial.message for trial in trials] == [True] * 3
    assert Path("calls").read_text() == "called\n"


def test_what_a_child_shares_with_its_template_is_not_charged_to_it(monkeypatch):
    monkeypatch.setattr("msbench.identity.resources.memory", lambda: 50_000_000)

    @msbench.problem
    def plain():
        return msbench.Instance(None, Distance())

    @msbench.solver
    def waits(problem):
        time.sleep(0.3)
        print(psutil.Process().memory_info().rss)
        return [0.0]

    [trial] = msbench.run(problem=plain, solver=waits, seed=0).trials.itertuples()
    assert trial.status == "solved"
    assert int(trial.output.split()[0]) > 50_000_000
