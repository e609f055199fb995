"""`cluster=slurm`: workers as jobs of SLURM, or of another queue system of dask-jobqueue.

dask-jobqueue writes and submits the jobs. It does not replace those that end, so this does.
"""

import asyncio
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from socket import gethostname
from time import monotonic
from typing import Any

from distributed.utils import get_ip_interface

from msbench.config.settings import Queue
from msbench.errors import InputError
from msbench.identity.cache_folder import cache_folder
from msbench.identity.hashing import digest
from msbench.sandbox.context import Context
from msbench.schedule.clusters.job_scripts import CERTIFICATE, KEY, JobScripts, job_class
from msbench.schedule.clusters.scheduler import start_scheduler
from msbench.schedule.open_cluster import OpenCluster

_QUEUE_SECONDS = 10
#: The sweep stops when, with no success between, this many jobs a worker end before joining.
_FALSE_STARTS = 3
#: The driver stores results between spells of submitting, which last no longer than this.
_SUBMISSION_SECONDS = 0.5
_CANCELLED_AT_ONCE = 32


@contextmanager
def open_queue(settings: Queue, context: Context, trials: int) -> Iterator[OpenCluster]:
    """Start a scheduler here, and keep jobs in the queue for it until the context ends."""
    job_class(settings.system)  # Without dask-jobqueue, this says so before anything starts.
    job_name = f"msbench-{digest(gethostname(), context.out)[:8]}"
    with (
        _private_folder(settings.shared or cache_folder() / "jobs", job_name) as folder,
        start_scheduler(_scheduler_host(settings), 0, {}) as client,
    ):
        security = client.cluster.security
        for name, text in ((CERTIFICATE, security.tls_worker_cert), (KEY, security.tls_worker_key)):
            (folder / name).touch(mode=0o600)
            (folder / name).write_text(text)
        jobs = _Jobs(JobScripts(settings, client.scheduler.address, job_name, folder), client)
        try:
            maintain = partial(jobs.maintain, min(settings.workers, trials))
            yield OpenCluster(client, context, maintain, rations_cores=not settings.oversubscribe)
        finally:
            jobs.cancel(list(jobs.active))


@contextmanager
def _private_folder(root: Path, job_name: str) -> Iterator[Path]:
    """Make a folder that only its owner can enter, in place of any that a killed driver left."""
    for stale in root.glob(f"{job_name}-*"):
        shutil.rmtree(stale, ignore_errors=True)
    try:
        root.mkdir(parents=True, exist_ok=True)
        folder = tempfile.TemporaryDirectory(prefix=f"{job_name}-", dir=root.absolute())
    except OSError as error:
        raise InputError(f"cluster.shared: cannot write to {root}: {error.strerror}.") from None
    with folder:
        yield Path(folder.name)


def _scheduler_host(settings: Queue) -> str:
    if settings.host or not settings.interface:
        return settings.host or gethostname()
    try:
        return get_ip_interface(settings.interface)
    except ValueError as error:
        raise InputError(f"cluster.interface: {error}") from None


@dataclass
class _Job:
    handle: Any
    joined: bool = False


class _Jobs:
    """The jobs of one sweep, by the names of their workers."""

    def __init__(self, scripts: JobScripts, client: Any) -> None:
        self._scripts, self._client, self._system = scripts, client, scripts.settings.system
        self.active: dict[str, _Job] = {}
        self._numbers, self._false_starts = count(), 0
        self._states: dict[str, str] = {}
        self._next_look = self._next_submission = 0.0
        self._accepted, self._refusal = False, ""
        # Jobs that a killed driver of this results folder left in the queue.
        self._slurm("scancel", f"--name={scripts.job_name}", f"--user={os.getuid()}")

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
        pause_at = monotonic() + _SUBMISSION_SECONDS
        while len(self.active) < wanted and self._next_submission < monotonic() < pause_at:
            self._submit(f"{self._scripts.job_name}-{next(self._numbers)}")
        states = sorted(set(self._states.values()) or [self._refusal or "submitted"])
        return f"waiting for {len(self.active)} {self._system} jobs: {', '.join(states)}"

    def cancel(self, names: list[str]) -> None:
        for start in range(0, len(names), _CANCELLED_AT_ONCE):
            handles = [self.active.pop(n).handle for n in names[start : start + _CANCELLED_AT_ONCE]]
            with suppress(Exception):  # A worker whose scheduler is gone ends by itself.
                self._client.sync(_close_all, handles, callback_timeout=30)

    def _ended_unjoined(self, wanted: int) -> list[str]:
        """Find the jobs that ended before their worker joined."""
        awaited = {job.handle.job_id: name for name, job in self.active.items() if not job.joined}
        if not awaited or monotonic() < self._next_look:
            return []
        self._next_look = monotonic() + (_QUEUE_SECONDS if self._states else 2)
        # `--all` shows hidden partitions. `--jobs` would fail on an id that SLURM has forgotten.
        options = "--all", "--noheader", f"--user={os.getuid()}", "--format=%i %T (%r)"
        if (listing := self._slurm("squeue", *options)) is None:
            dead = [n for n in awaited.values() if self._scripts.false_start_mark(n).exists()]
        else:
            rows = (line.replace(" (None)", "").partition(" ") for line in listing.splitlines())
            self._states = {job_id: state for job_id, _, state in rows if job_id in awaited}
            dead = [name for job_id, name in awaited.items() if job_id not in self._states]
        self._false_starts += len(dead)
        if dead and self._false_starts >= _FALSE_STARTS * wanted:
            log = self._scripts.log(dead[-1])
            text = log.read_text(errors="replace")[-2000:] if log.exists() else "(nothing)"
            raise InputError(
                f"the jobs end before their workers join. The last one printed:\n{text}"
            )
        return dead

    def _submit(self, name: str) -> None:
        try:
            handle = self._scripts.job(name)
            self._client.sync(handle.start)
        except InputError:
            raise
        except (RuntimeError, OSError, TypeError, ValueError) as error:
            message = str(error).rpartition("stderr:\n")[2].strip()
            if not self._accepted:
                raise InputError(f"{self._system} refused the job: {message}") from None
            # It has taken this job before, so it is busy or at a limit: a long sweep must wait.
            self._refusal, self._next_submission = message, monotonic() + 60
            return
        self._accepted, self._refusal = True, ""
        self.active[name] = _Job(handle)

    def _slurm(self, *command: str) -> str | None:
        """Run a SLURM command for its output. Give None if it fails, or on another system."""
        if self._system != "slurm" or not shutil.which(command[0]):
            return None
        environment = {
            k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))
        }
        done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
        return None if done.returncode else done.stdout


async def _close_all(handles: list[Any]) -> None:
    await asyncio.gather(*(handle.close() for handle in handles), return_exceptions=True)
