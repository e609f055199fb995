"""Describe a worker's job to dask-jobqueue, in the terms of each queue system."""

import math
import shlex
import signal
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msbench.config import wall_time
from msbench.config.settings import Queue
from msbench.errors import InputError
from msbench.schedule.clusters.scheduler import LOOPBACK, worker_environment

CERTIFICATE, KEY = "cert.pem", "key.pem"
Options = dict[str, Any]


@dataclass(frozen=True)
class JobScripts:
    """Makes the jobs of one sweep."""

    settings: Queue
    scheduler_address: str
    #: The name that the queue shows for all of them.
    job_name: str
    #: A private folder that the nodes can read, which has the keys and gets the logs.
    folder: Path

    def job(self, worker_name: str) -> Any:
        """Make dask-jobqueue's handle on a job that has not been submitted yet."""
        settings = self.settings
        options = self._common_options(worker_name)
        options |= _SYSTEMS[settings.system].options(settings)
        if settings.system == "htcondor":
            # It would join the lines with semicolons, and expand each `$(…)` as its own macro.
            script = self.folder / f"{worker_name}.sh"
            script.write_text("\n".join([*options["job_script_prologue"], ""]))
            options["job_script_prologue"] = [f". {shlex.quote(str(script))}"]
        job = job_class(settings.system)(
            self.scheduler_address, name=worker_name, **(options | settings.options)
        )
        job.executable = "/bin/bash"  # HTCondor's default is sh, and the others start bash.
        return job

    def log(self, worker_name: str) -> Path:
        return self.folder / f"{worker_name}.log"

    def false_start_mark(self, worker_name: str) -> Path:
        """Name the file that a job leaves if its script ends without starting the worker."""
        return self.folder / f"{worker_name}.ended"

    def _common_options(self, worker_name: str) -> Options:
        settings = self.settings
        python = shlex.quote(settings.python or sys.executable)
        certificate, key = (shlex.quote(str(self.folder / name)) for name in (CERTIFICATE, KEY))
        mark = shlex.quote(str(self.false_start_mark(worker_name)))
        return {
            "cores": settings.cores,
            "processes": 1,
            "memory": f"{settings.memory}B",
            "nanny": False,
            "death_timeout": 60,
            "job_name": self.job_name,
            # Dask can hang on a SIGTERM that comes while it closes. Under a shell, which that
            # signal ends, it would be orphaned, and miss the SIGKILL that follows.
            "python": f"exec {python}",
            "job_script_prologue": [
                f"exec >{shlex.quote(str(self.log(worker_name)))} 2>&1",
                f"trap {shlex.quote(f'touch {mark}')} EXIT",
                *(
                    f"export {name}={shlex.quote(text)}"
                    for name, text in worker_environment().items()
                ),
                *settings.setup,
                f"msbench_host=$({python} -c {shlex.quote(self._own_address_program())}) || exit",
            ],
            "worker_extra_args": [
                f"--protocol tls --tls-ca-file {certificate} --tls-cert {certificate}",
                f"--tls-key {key}",
                # Unless told its own address, a worker listens on every interface.
                '--host "$msbench_host"',
                f"--no-dashboard --dashboard-address {LOOPBACK}",
            ],
        }

    def _own_address_program(self) -> str:
        """Write a Python program that prints the address at which a node should listen."""
        if interface := self.settings.interface:
            call = f"get_ip_interface({interface!r})"
        else:
            call = f"get_ip({urlsplit(self.scheduler_address).hostname!r})"
        return f"from distributed import utils; print(utils.{call})"


def job_class(system: str) -> Any:
    """Import dask-jobqueue's class for a system's jobs."""
    if "dask_jobqueue" not in sys.modules:
        _import_dask_jobqueue()
    return getattr(import_module(f"dask_jobqueue.{system}"), _SYSTEMS[system].class_name)


def _import_dask_jobqueue() -> None:
    """Import it, and undo its handler of Ctrl-C, which would exit with the status of success."""
    if threading.current_thread() is not threading.main_thread():
        raise InputError("cluster=slurm in a thread needs `import dask_jobqueue` in the main one.")
    handler = signal.getsignal(signal.SIGINT)
    try:
        import_module("dask_jobqueue")
    except ImportError:
        raise InputError(
            "cluster=slurm needs dask-jobqueue: `pip install dask-jobqueue`, or the extra "
            "msbench-optim[slurm]: `pip install '.[slurm]'` in a clone."
        ) from None
    finally:
        signal.signal(signal.SIGINT, handler)


def _request(settings: Queue, account_key: str, directives: list[str]) -> Options:
    """Give the options of a system that has queues, accounts and wall times.

    Each system's `directives` discard its own log, since the script writes one in our folder.
    """
    seconds = wall_time.seconds(settings.walltime, settings.system)
    return {
        "queue": settings.partition,
        account_key: settings.account,
        "walltime": wall_time.clock(seconds) if math.isfinite(seconds) else settings.walltime,
        "job_extra_directives": [*directives, *settings.directives],
    }


def _slurm(settings: Queue) -> Options:
    return _request(settings, "account", ["-o /dev/null"])


def _pbs(settings: Queue) -> Options:
    return _request(settings, "account", ["-j oe", "-o /dev/null"])


def _moab(settings: Queue) -> Options:
    # The default is PBS Professional's `select`, which Moab does not know.
    megabytes = math.ceil(settings.memory / 2**20)
    return _pbs(settings) | {"resource_spec": f"nodes=1:ppn={settings.cores},mem={megabytes}mb"}


def _sge(settings: Queue) -> Options:
    # By default it asks for neither cores nor memory, and may run the script with csh.
    directives = ["-S /bin/bash", "-o /dev/null"]
    if settings.cores > 1 and not any(line.startswith("-pe") for line in settings.directives):
        directives.append(f"-pe smp {settings.cores}")
    megabytes_per_core = math.ceil(settings.memory / settings.cores / 2**20)
    memory = {"resource_spec": f"mem_free={megabytes_per_core}M"}
    return _request(settings, "project", directives) | memory


def _lsf(settings: Queue) -> Options:
    options = _request(settings, "project", ["-o /dev/null"])
    if math.isfinite(seconds := wall_time.seconds(settings.walltime, "lsf")):
        hours, minutes = divmod(math.ceil(seconds / 60), 60)
        options["walltime"] = f"{hours:02}:{minutes:02}"
    return options


def _oar(settings: Queue) -> Options:
    return _request(settings, "project", ["-O /dev/null", "-E /dev/null"])


def _htcondor(settings: Queue) -> Options:
    if settings.partition:
        raise InputError("HTCondor has no partitions: put requirements in cluster.directives.")
    directives = {"transfer_executable": "false"}
    if settings.account:
        directives["accounting_group"] = settings.account
    for line in settings.directives:
        name, equals, value = line.partition("=")
        if not equals:
            raise InputError(f"cluster.directives: HTCondor takes NAME = VALUE, not {line!r}.")
        directives[name.strip()] = value.strip()
    # The disk holds the data files that are sent, which must also fit the memory.
    return {"disk": f"{settings.memory}B", "job_extra_directives": directives}


@dataclass(frozen=True)
class _System:
    class_name: str
    options: Callable[[Queue], Options]


_SYSTEMS = {
    "slurm": _System("SLURMJob", _slurm),
    "pbs": _System("PBSJob", _pbs),
    "moab": _System("MoabJob", _moab),
    "sge": _System("SGEJob", _sge),
    "lsf": _System("LSFJob", _lsf),
    "oar": _System("OARJob", _oar),
    "htcondor": _System("HTCondorJob", _htcondor),
}
