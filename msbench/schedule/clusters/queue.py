"""`cluster=slurm`: workers as jobs of SLURM, or of another queue system of dask-jobqueue.

dask-jobqueue writes and submits the jobs. It does not replace those that end, so this does.
"""

import getpass
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from itertools import count
from pathlib import Path
from socket import gethostname
from time import monotonic
from typing import Any
from urllib.parse import urlsplit

import platformdirs

from msbench.config.settings import Queue
from msbench.errors import InputError
from msbench.identity.hashing import digest
from msbench.sandbox.context import Context
from msbench.schedule.clusters.scheduler import LOOPBACK, start_scheduler
from msbench.schedule.dispatch import OpenCluster

#: Each system's job class, and its name for an account.
_SYSTEMS = {
    "slurm": ("SLURMJob", "account"),
    "pbs": ("PBSJob", "account"),
    "moab": ("MoabJob", "account"),
    "sge": ("SGEJob", "project"),
    "lsf": ("LSFJob", "project"),
    "oar": ("OARJob", "project"),
    "htcondor": ("HTCondorJob", None),
}
_QUEUE_SECONDS = 10
#: The sweep stops when, with no success between, this many jobs a worker end before joining.
_FALSE_STARTS = 3


@contextmanager
def open_queue(settings: Queue, context: Context, trials: int) -> Iterator[OpenCluster]:
    try:
        module = import_module(f"dask_jobqueue.{settings.system}")
    except ImportError:
        raise InputError(
            "cluster=slurm needs dask-jobqueue: `pip install dask-jobqueue`, or the extra "
            "msbench-optim[slurm]: `pip install '.[slurm]'` in a clone."
        ) from None
    root = settings.shared or Path(platformdirs.user_cache_dir("msbench"), "jobs")
    root.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir=root.absolute()) as folder,  # Only its owner can enter.
        start_scheduler(settings.host or gethostname(), 0, {}) as (client, _),
    ):
        job_class = getattr(module, _SYSTEMS[settings.system][0])
        jobs = _Jobs(job_class, settings, client, Path(folder), context.out)
        try:
            yield OpenCluster(client, context, lambda: jobs.maintain(min(settings.workers, trials)))
        finally:
            jobs.cancel(list(jobs.active))


@dataclass
class _Job:
    handle: Any
    joined: bool = False


class _Jobs:
    def __init__(self, cls: Any, settings: Queue, client: Any, folder: Path, out: str) -> None:
        self._class, self._settings, self._client, self._folder = cls, settings, client, folder
        self._name = f"msbench-{digest(gethostname(), out)[:8]}"
        self._host = urlsplit(client.scheduler.address).hostname
        self.active: dict[str, _Job] = {}
        self._numbers, self._false_starts = count(), 0
        self._states: dict[str, str] = {}
        self._next_look = self._next_submission = 0.0
        self._accepted, self._refusal = False, ""
        security = client.cluster.security
        for name, text in (
            ("cert.pem", security.tls_worker_cert),
            ("key.pem", security.tls_worker_key),
        ):
            (folder / name).touch(mode=0o600)
            (folder / name).write_text(text)
        # Jobs that a killed driver of this results folder left in the queue.
        self._slurm("scancel", f"--name={self._name}", f"--user={getpass.getuser()}")

    def maintain(self, wanted: int) -> str:
        """Replace the jobs that have ended, and say what the others are doing."""
        present = {
            str(worker.name) for worker in list(self._client.cluster.scheduler.workers.values())
        }
        ended = [name for name, job in self.active.items() if job.joined and name not in present]
        for name in present & self.active.keys():
            if not self.active[name].joined:
                self.active[name].joined, self._false_starts = True, 0
        self.cancel([*ended, *self._ended_unjoined(wanted)])
        while len(self.active) < wanted and monotonic() > self._next_submission:
            self._submit(f"{self._name}-{next(self._numbers)}")
        states = sorted(set(self._states.values()) or [self._refusal or "submitted"])
        return f"waiting for {len(self.active)} {self._settings.system} jobs: {', '.join(states)}"

    def cancel(self, names: list[str]) -> None:
        for name in names:
            with suppress(Exception):
                self._client.sync(self.active.pop(name).handle.close, callback_timeout=30)

    def _ended_unjoined(self, wanted: int) -> list[str]:
        """Find the jobs that left the queue before their worker joined. Only SLURM is asked."""
        awaited = {job.handle.job_id: name for name, job in self.active.items() if not job.joined}
        if not awaited or monotonic() < self._next_look:
            return []
        self._next_look = monotonic() + (_QUEUE_SECONDS if self._states else 2)
        listing = self._slurm("squeue", "--noheader", f"--name={self._name}", "--format=%i %T (%r)")
        if listing is None:
            return []
        rows = (line.replace(" (None)", "").partition(" ") for line in listing.splitlines())
        self._states = {job_id: state for job_id, _, state in rows if job_id in awaited}
        dead = [name for job_id, name in awaited.items() if job_id not in self._states]
        self._false_starts += len(dead)
        if dead and self._false_starts >= _FALSE_STARTS * wanted:
            log = self._folder / f"{dead[-1]}.log"
            text = log.read_text(errors="replace")[-2000:] if log.exists() else "(nothing)"
            raise InputError(
                f"the jobs end before their workers join. The last one printed:\n{text}"
            )
        return dead

    def _submit(self, name: str) -> None:
        try:
            handle = self._class(self._client.scheduler.address, name=name, **self._options(name))
            self._client.sync(handle.start)
        except (RuntimeError, OSError, TypeError, ValueError) as error:
            message = str(error).rpartition("stderr:\n")[2].strip()
            if not self._accepted:
                raise InputError(f"{self._settings.system} refused the job: {message}") from None
            # It has taken this job before, so it is busy or at a limit: a long sweep must wait.
            self._refusal, self._next_submission = message, monotonic() + 60
            return
        self._accepted, self._refusal = True, ""
        self.active[name] = _Job(handle)

    def _options(self, name: str) -> dict[str, Any]:
        settings, account = self._settings, _SYSTEMS[self._settings.system][1]
        cert, key, log = (
            shlex.quote(str(self._folder / f)) for f in ("cert.pem", "key.pem", f"{name}.log")
        )
        arguments = [
            "--tls-ca-file",
            cert,
            "--tls-cert",
            cert,
            "--tls-key",
            key,
            "--protocol",
            "tls",
        ]
        python, host = shlex.quote(settings.python or sys.executable), self._host
        # Unless told its own address, a worker listens on every interface.
        route = f"from distributed.utils import get_ip; print(get_ip({host!r}))"
        arguments += ["--host", f'"$({python} -c {shlex.quote(route)})"']
        options = {
            "cores": settings.cores,
            "processes": 1,
            "memory": f"{settings.memory}B",
            "nanny": False,
            "death_timeout": 60,
            "job_name": self._name,
            # Dask can hang on a SIGTERM that comes while it closes. Under a shell, which that
            # signal ends, it would be orphaned, and miss the SIGKILL that follows.
            "python": f"exec {python}",
            "worker_extra_args": [*arguments, "--no-dashboard", "--dashboard-address", LOOPBACK],
            "job_script_prologue": [
                f"exec >{log} 2>&1",
                "export DASK_DISTRIBUTED__WORKER__HTTP__ROUTES=[]",
                *settings.setup,
            ],
            "job_extra_directives": [
                *(["-o /dev/null"] if settings.system == "slurm" else []),
                *settings.directives,
            ],
        }
        if account:
            options |= {
                "queue": settings.partition,
                account: settings.account,
                "walltime": settings.walltime,
            }
        return options | settings.options

    def _slurm(self, *command: str) -> str | None:
        """Run a SLURM command for its output. Give None if it fails, or on another system."""
        if self._settings.system != "slurm" or not shutil.which(command[0]):
            return None
        environment = {
            k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))
        }
        done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
        return None if done.returncode else done.stdout
