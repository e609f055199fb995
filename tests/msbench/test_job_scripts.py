"""The job scripts for each queue system: their headers, and their bodies run by a real shell."""

import math
import shlex
import signal
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

import msbench
from msbench.config import wall_time
from msbench.config.settings import Queue
from msbench.errors import InputError
from msbench.schedule.clusters.job_scripts import JobScripts
from support import SMALL, write

pytestmark = pytest.mark.filterwarnings("ignore:OAR Job memory")
SYSTEMS = ["slurm", "pbs", "moab", "sge", "lsf", "oar", "htcondor"]
HEADERS = {
    "slurm": ["#SBATCH --cpus-per-task=4", "#SBATCH --mem=8G", "#SBATCH -t 26:30:00"],
    "pbs": ["#PBS -l select=1:ncpus=4:mem=8192MB", "#PBS -l walltime=26:30:00", "#PBS -A lab"],
    "moab": ["#PBS -l nodes=1:ppn=4,mem=8192mb", "#PBS -l walltime=26:30:00"],
    "sge": ["#$ -pe smp 4", "#$ -l mem_free=2048M", "#$ -l h_rt=26:30:00", "#$ -S /bin/bash"],
    "lsf": ["#BSUB -n 4", "#BSUB -W 26:30", '#BSUB -P "lab"'],
    "oar": ["#OAR -l /nodes=1/core=4,walltime=26:30:00", "#OAR --project lab"],
    "htcondor": ["MY.DaskWorkerCores = 4", "accounting_group = lab", "Executable = /bin/bash"],
}


def script(system, **changes):
    folder = Path("job files").absolute()
    folder.mkdir(exist_ok=True)
    values = {
        "workers": 1, "cores": 4, "memory": 8 * 2**30, "walltime": "1-02:30:00", "partition": None,
        "account": "lab", "setup": [], "directives": [],
    }  # fmt: skip
    settings = Queue("slurm", system, **(values | changes))
    return JobScripts(settings, "tls://127.0.0.1:8786", "sweep", folder).job("w").job_script()


def run(system, text):
    """Run a script as its system would."""
    words = ["bash", "-c", text]
    if system == "htcondor":
        [quoted] = [line[13:-1] for line in text.splitlines() if line.startswith("Arguments")]
        assert "$(" not in quoted  # condor_submit would take it for a macro.
        assert quoted.startswith("-c '")
        words[2] = quoted[4:-1].replace("''", "'").replace('""', '"')
    return subprocess.run(words, check=False).returncode


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_header_asks_for_the_cores_the_memory_and_the_time(system):
    assert set(HEADERS[system]) <= set(script(system).splitlines())


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_body_runs_the_setup_and_starts_a_worker_with_tls_on_one_address(system):
    python = write(
        "a python",
        f"""\
        #!/bin/sh
        [ "$1" = -c ] && exec {shlex.quote(sys.executable)} "$@"
        printf '%s\\n' "$GREETING" "$@"
        """,
    ).absolute()
    python.chmod(0o700)
    setup = ["# A comment ends its line.", 'export GREETING="it\'s $(echo set)"']
    assert run(system, script(system, python=str(python), setup=setup)) == 0
    greeting, *words = Path("job files/w.log").read_text().splitlines()
    following = dict(pairwise(words))
    assert greeting == "it's set"
    assert following["--host"] == "127.0.0.1"
    assert following["--tls-key"] == str(Path("job files/key.pem").absolute())
    assert following["--nthreads"] == "4"


def test_a_node_without_the_chosen_interface_starts_no_worker():
    assert run("slurm", script("slurm", interface="absent0")) == 1
    assert "'absent0' is not a valid network interface" in Path("job files/w.log").read_text()


def test_directives_reach_each_header_in_its_own_form():
    assert "rank = Mips" in script("htcondor", directives=["rank=Mips"]).splitlines()
    assert script("sge", directives=["-pe threads 4"]).count("-pe") == 1
    with pytest.raises(InputError, match="NAME = VALUE"):
        script("htcondor", directives=["--constraint"])
    with pytest.raises(InputError, match="no partitions"):
        script("htcondor", partition="short")


def test_dask_jobqueue_does_not_take_over_ctrl_c():
    program = (
        "import signal; from msbench.schedule.clusters.job_scripts import job_class;"
        "job_class('slurm'); signal.raise_signal(signal.SIGINT)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=False)
    assert done.returncode == -signal.SIGINT


@pytest.mark.parametrize(
    ("system", "text", "seconds"),
    [
        ("slurm", "90", 5400),
        ("slurm", "10:30", 630),
        ("slurm", "2-12", 216_000),
        ("slurm", "1-00:30", 88_200),
        ("slurm", "0", math.inf),
        ("pbs", "90", 90),
        ("sge", "01:02:03", 3723),
        ("lsf", "90", 5400),
        ("lsf", "10:30", 37_800),
        ("oar", "2", 7200),
        ("htcondor", "01:00:00", math.inf),
    ],
)
def test_a_wall_time_means_what_it_means_to_its_system(system, text, seconds):
    assert wall_time.seconds(text, system) == seconds


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["stop.time=10,3600"], "stop.time=3600 does not fit a job"),
        (["cluster.walltime=1:2:3:4"], "is not a time"),
        (["cluster.interface=absent0"], "cluster.interface: 'absent0' is not"),
    ],
)
def test_a_sweep_that_no_job_could_run_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        msbench.run(*SMALL, "cluster=slurm", "cluster.shared=jobs", *settings)
