"""Real Dask and SLURM processes on loopback, and a sweep that can be held in mid-trial."""

import getpass
import json
import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

import msbench
from support import SMALL, alive, wait_for, write

GATED = """
    import os, time
    from pathlib import Path
    from msbench import solver
    from msbench_solvers.proximal.fista import fista

    @solver
    def gated(problem, hold: bool = False, folder: str = ""):
        if hold and not Path(folder, "open").exists():
            Path(folder, f"held-{os.getpid()}").touch()
            while not Path(folder, "open").exists():
                time.sleep(0.05)
        yield from fista(problem)
"""


class Processes:
    """Starts processes, and at the end kills those and their descendants."""

    def __init__(self):
        self.started = []

    def start(self, *words, **options):
        options.setdefault("stderr", subprocess.DEVNULL)
        process = psutil.Popen(
            list(map(str, words)), stdout=subprocess.DEVNULL, text=True, **options
        )
        self.started.append(process)
        return process

    def driver(self, *arguments):
        return self.start(
            sys.executable, "-m", "msbench", "run", *arguments, stderr=subprocess.PIPE
        )

    def close(self):
        for process in reversed(self.started):
            with suppress(psutil.NoSuchProcess):
                for member in [*process.children(recursive=True), process]:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
            process.communicate()


def gated_sweep():
    """Eight trials, of which the last four wait until `release` is called."""
    write("gated.py", GATED)
    chosen = ("plugins=[gated.py]", "solver=gated", "solver.hold=false,true", "seed=range(4)")
    return (*SMALL, *chosen, f"solver.folder='{Path.cwd()}'", "stop.time=300")


def held(count=1):
    """The children that are in the middle of a trial, once some trial is stored."""

    def found():
        pids = [int(path.name[5:]) for path in Path().glob("held-*")]
        children = [psutil.Process(pid) for pid in pids if psutil.pid_exists(pid)]
        children = list(filter(alive, children))
        return len(children) >= count and msbench.load("results").ids and children

    return wait_for(found)


def release():
    Path("open").touch()


def assert_whole():
    """No trial lost, doubled or blamed."""
    assert list(msbench.load("results", history=True).trials.status) == ["solved"] * 8


class Dask:
    """`dask scheduler` and `dask worker` with TLS, each in a folder of its own."""

    def __init__(self, processes):
        from distributed import Security

        self._processes, self.workers, security = processes, [], Security.temporary()
        self.cert = write("keys/cert.pem", security.tls_worker_cert).absolute()
        self.key = write("keys/key.pem", security.tls_worker_key).absolute()
        self.file = Path("scheduler.json").absolute()
        self.arguments = (
            "cluster=remote",
            f"cluster.scheduler_file='{self.file}'",
            *(f"cluster.tls_{name}='{self.cert}'" for name in ("ca_file", "cert")),
            f"cluster.tls_key='{self.key}'",
        )
        self.start_scheduler()

    def start_scheduler(self):
        self.file.unlink(missing_ok=True)
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", self.file)
        wait_for(lambda: self.file.exists() and self.file.read_text().endswith("}"))
        self.address = json.loads(self.file.read_text())["address"]

    def add_worker(self, threads=1, prefix=(), **environment):
        options = (self.address, "--no-nanny", "--nthreads", threads, "--local-directory", ".")
        self.workers.append(self._start("worker", *options, prefix=prefix, **environment))
        return self.workers[-1]

    def _start(self, role, *options, prefix=(), **environment):
        folder = Path(f"{role}-{len(self._processes.started)}")
        folder.mkdir()
        tls = ("--tls-ca-file", self.cert, "--tls-cert", self.cert, "--tls-key", self.key)
        loopback = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        words = (*prefix, sys.executable, "-m", "dask", role, *options, *tls, *loopback)
        return self._processes.start(
            *words, "--protocol", "tls", cwd=folder, env=os.environ | environment
        )


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def start_slurm(processes, folder):
    """A one-node cluster. Returns the path for SLURM_CONF."""
    host, user = socket.gethostname().partition(".")[0], getpass.getuser()
    key = folder / "munge.key"
    key.write_bytes(os.urandom(128))
    key.chmod(0o600)
    conf = write(
        folder / "slurm.conf",
        f"""
        ClusterName=test
        SlurmctldHost={host}(127.0.0.1)
        SlurmctldPort={_free_port()}
        SlurmdPort={_free_port()}
        SlurmUser={user}
        SlurmdUser={user}
        AuthInfo=socket={folder}/munge.socket
        CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
        ProctrackType=proctrack/linuxproc
        TaskPlugin=task/none
        JobAcctGatherType=jobacct_gather/none
        MpiDefault=none
        SelectType=select/cons_tres
        SelectTypeParameters=CR_CPU
        SlurmdParameters=config_overrides
        SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
        ReturnToService=2
        KillWait=2
        StateSaveLocation={folder}
        SlurmdSpoolDir={folder}
        SlurmctldPidFile={folder}/ctld.pid
        SlurmdPidFile={folder}/d.pid
        NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
        PartitionName=main Nodes={host} Default=YES State=UP
        PartitionName=closed Nodes={host} State=DOWN
    """,
    )
    files = (f"--{name}={folder}/munge.{end}" for name, end in _MUNGE_FILES.items())
    processes.start("munged", "-F", "-f", *files)
    wait_for((folder / "munge.socket").exists)
    environment = os.environ | {"SLURM_CONF": str(conf)}
    for daemon in ("slurmctld", "slurmd"):
        processes.start(daemon, "-D", env=environment)
    states = ["sinfo", "--noheader", "--partition=main", "--format=%T"]
    wait_for(
        lambda: b"idle\n" in subprocess.run(states, env=environment, capture_output=True).stdout
    )
    return conf


_MUNGE_FILES = {"key-file": "key", "socket": "socket", "pid-file": "pid", "seed-file": "seed"}
