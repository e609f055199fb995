"""A real one-node SLURM on loopback."""

import shutil
import signal
import stat
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import psutil
import pytest

import msbench
from clusters import Processes, assert_whole, gated_sweep, held, release, start_slurm
from support import SMALL, alive, command, wait_for

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("slurmctld"), reason="SLURM is not installed"),
]
SLURM = ("cluster=slurm", "cluster.host=127.0.0.1", "cluster.shared='job files'")


@pytest.fixture(scope="module", autouse=True)
def slurm():
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Processes()) as daemons,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("SLURM_CONF", str(start_slurm(daemons, Path(folder))))
        yield


@pytest.fixture(autouse=True)
def no_worker_is_left(tmp_path):
    def workers():
        lines = (" ".join(p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"]))
        return [line for line in lines if f"--tls-key {tmp_path}/" in line]

    yield
    wait_for(lambda: not workers(), seconds=30)


def queue():
    return subprocess.check_output(["squeue", "--noheader", "--format=%i"], text=True).split()


def test_a_preempted_job_is_replaced_and_all_are_cancelled_at_the_end(processes):
    setup = "cluster.setup=['touch set-up-ran']"
    driver = processes.driver(
        *SLURM, *gated_sweep(), "cluster.workers=1", "cluster.partition=main", setup
    )
    [child] = held()
    worker = child.parent().parent()  # The template stands between them.
    [key] = Path("job files").glob("*/key.pem")
    assert not (key.stat().st_mode | key.parent.stat().st_mode) & (stat.S_IRWXG | stat.S_IRWXO)
    listening = {
        c.laddr.ip for p in (driver, worker) for c in p.net_connections() if c.status == "LISTEN"
    }
    assert listening == {"127.0.0.1"}
    assert worker.parent().name() == "slurmstepd"  # No shell stands between.
    subprocess.run(["scancel", *queue()], check=True)
    wait_for(lambda: not alive(child))
    release()
    assert driver.wait(120) == 0
    assert_whole()
    assert Path("set-up-ran").exists()
    assert not key.exists()
    wait_for(lambda: not queue())


def test_a_job_that_reaches_its_wall_time_is_replaced(processes):
    driver = processes.driver(*SLURM, *gated_sweep(), "cluster.workers=1")
    [child] = held()
    subprocess.run(["scontrol", "update", f"JobId={queue()[0]}", "EndTime=now+1"], check=True)
    wait_for(lambda: not alive(child), seconds=180)
    release()
    assert driver.wait(120) == 0
    assert_whole()
    wait_for(lambda: not queue())


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_the_display_says_what_it_waits_for_and_no_job_outlives_its_sweep(processes, ending):
    def pending():
        driver = processes.driver(*SLURM, *SMALL, "cluster.partition=closed")
        assert any("PENDING (PartitionDown)" in line for line in driver.stderr)
        return driver

    pending().kill()
    stale = queue()
    driver = pending()
    assert len(queue()) == 2
    assert not set(stale) & set(queue())
    driver.send_signal(ending)
    assert driver.wait(30) == 130
    assert not queue()
    assert not list(Path("job files").iterdir())


def test_a_job_without_a_package_index_runs_a_solver_in_its_own_environment():
    elsewhere = f"export XDG_CACHE_HOME={Path('node').absolute()} HTTPS_PROXY=http://127.0.0.1:9"
    solver = {"name": "sklearn", "requires": "scikit-learn==1.4.2 numpy<2"}
    setup = {"cluster.setup": [elsewhere]}
    trials = msbench.run(*SLURM, *SMALL, "seed=0,1", solver=solver, **setup).trials
    assert list(trials.status) == ["solved"] * 2
    assert len(list(Path("node/msbench/environments").glob("pypi-*"))) == 1
    wait_for(lambda: not queue())


def test_a_job_with_a_name_of_its_own_is_found_on_the_chosen_interface():
    chosen = "cluster.interface=lo", "cluster.directives=['-J mine', '--begin=now+8']"
    done = command("run", "cluster=slurm", "cluster.shared=jobs", *SMALL, *chosen)
    assert done.returncode == 0, done.stderr
    assert "PENDING (BeginTime)" in done.stderr
    wait_for(lambda: not queue())


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("cluster.partition=absent", "invalid partition"),
        ("cluster.setup=['echo no such module; exit 1']", "no such module"),
        ("cluster.account='a\nrm x'", "cluster.account"),
    ],
)
def test_jobs_that_cannot_run_stop_the_sweep_with_the_cause(setting, message):
    done = command("run", *SLURM, *SMALL, "cluster.workers=1", setting)
    assert done.returncode == 2
    assert message in done.stderr
    wait_for(lambda: not queue())
