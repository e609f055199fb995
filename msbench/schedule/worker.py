"""What runs on a Dask worker: a session for each sweep, with a supervisor for each slot."""

import os
import pickle
import platform
import shutil
import tempfile
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic, sleep
from typing import Any

from distributed import get_worker
from distributed.worker import thread_state

from msbench.errors import InputError
from msbench.identity import requirements, resources
from msbench.identity.hashing import file_digest
from msbench.identity.machine import this_machine
from msbench.model.call import File
from msbench.model.measurement import Measurement
from msbench.model.trial import SeededId, Trial
from msbench.sandbox.context import Context
from msbench.sandbox.supervisor import Supervisor
from msbench.trial.monitor import Bounds

#: A batch holds finished trials, and trials that another slot could start, no longer than this.
_BATCH_SECONDS = 0.4
#: A session that hears nothing from its driver for this long ends, with its children.
_SILENCE_SECONDS = 10.0


@dataclass
class BatchReport:
    """What a slot did with the trials that it was offered, in their order."""

    measurements: list[Measurement] = field(default_factory=list)
    #: Whether the trial after those is still running. The slot's next report tells of it.
    is_busy: bool = False
    #: The instances that it built, with their bounds.
    built: dict[SeededId, Bounds] = field(default_factory=dict)
    #: Whether numba is compiling for the running trial.
    is_compiling: bool = False
    #: The bad input that the trial after those met.
    error: InputError | None = None


@dataclass
class _Session:
    """One sweep's share of this worker."""

    context: Context
    folder: Path
    supervisors: dict[int, Supervisor] = field(default_factory=dict)
    #: Where the files are on this machine, by the digest of their content.
    files: dict[str, str] = field(default_factory=dict)
    calls: int = 0
    heard: float = field(default_factory=monotonic)
    ended: bool = False

    def missing_files(self, files: list[File]) -> list[File]:
        """List the files that must be sent, since they are not here under the driver's path."""
        for file in files:
            path = Path(file.path)
            if os.access(path, os.R_OK) and path.is_file() and file_digest(path) == file.digest:
                self.files[file.digest] = file.path
        return [file for file in files if file.digest not in self.files]

    def receive_chunk(self, file: File, offset: int, chunk: bytes) -> bool:
        path = self.folder / file.digest / Path(file.path).name
        path.parent.mkdir(exist_ok=True)
        with path.open("r+b" if offset else "wb") as out:
            out.seek(offset)
            out.write(chunk)
        self.files[file.digest] = str(path)
        return True

    def run_batch(self, slot: int, offered: list[tuple[Trial, Bounds]]) -> BatchReport:
        """Run trials until they are done, or until it is time to report."""
        if slot not in self.supervisors:
            self.supervisors[slot] = Supervisor(self.context)
        supervisor, report = self.supervisors[slot], BatchReport()
        try:
            self._supervise(supervisor, deque(offered), report.measurements)
        except InputError as error:
            report.error = error
        report.built, supervisor.built = supervisor.built, {}
        report.is_busy, report.is_compiling = supervisor.is_busy, supervisor.is_compiling
        return report

    def _supervise(
        self, supervisor: Supervisor, waiting: deque[tuple[Trial, Bounds]], done: list[Measurement]
    ) -> None:
        report_by, was_compiling = monotonic() + _BATCH_SECONDS, supervisor.is_compiling
        while (waiting or supervisor.is_busy) and not self.ended:
            if not supervisor.is_busy:
                trial, bounds = waiting.popleft()
                supervisor.start(self._with_local_files(trial), bounds)
            has_news = done or supervisor.built or supervisor.is_compiling != was_compiling
            if monotonic() > report_by and (has_news or waiting):
                return
            if measurement := supervisor.poll():
                done.append(measurement)
            else:
                self.ended |= _is_abandoned()

    def end(self) -> None:
        self.ended = True

    def _with_local_files(self, trial: Trial) -> Trial:
        """Point this worker's copy of the trial at the files on this machine."""
        for call in trial.calls.with_references() if self.files else ():
            for files in call.files.values():
                files[:] = [file._replace(path=self.files[file.digest]) for file in files]
        return trial


_SESSIONS: dict[tuple[str, str], _Session] = {}
_LOCK = threading.Lock()


def serve(sweep: str, request: str, payload: bytes) -> bytes:
    """Answer a request. This is the one task that the driver submits.

    A reply of None means that the session has ended.
    """
    key, arguments = (sweep, get_worker().address), pickle.loads(payload)
    if request == "greet":
        return pickle.dumps(_greet(*arguments))
    with _LOCK:
        if request == "open":
            _open(key, *arguments)
        session = _SESSIONS.get(key)
        if session is None or request == "open":
            return pickle.dumps(True if session else None)
        session.calls += 1
    handlers: dict[str, Callable[..., Any]] = {
        "missing_files": session.missing_files,
        "receive_chunk": session.receive_chunk,
        "run_batch": session.run_batch,
    }
    try:
        reply = handlers[request](*arguments)
    finally:
        with _LOCK:
            session.calls, session.heard = session.calls - 1, monotonic()
    _close_if_over(key)
    return pickle.dumps(None if session.ended else reply)


def end(sweep: str, dask_worker: Any) -> None:
    """End a session now. `Client.run` calls this beside the tasks, which may all be busy."""
    if session := _SESSIONS.get((sweep, dask_worker.address)):
        session.end()
        _close_if_over((sweep, dask_worker.address))


def _greet(required: list[str]) -> dict[str, Any]:
    """Describe this worker, in plain types that any version of the driver can read."""
    affinity = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    return {
        "installed": requirements.installed(required),
        "cpu": this_machine().cpu,
        "host": this_machine().host,
        "cores": resources.cores(),
        "place": f"{platform.node()} {affinity}",
    }


def _open(key: tuple[str, str], context: Context, slots: int) -> None:
    if key in _SESSIONS:
        return
    worker = get_worker()
    folder = Path(tempfile.mkdtemp(prefix="msbench-", dir=worker.local_directory))
    memory = min(worker.memory_manager.memory_limit or resources.memory(), resources.memory())
    share = context.memory_share or memory // slots
    context = replace(context, memory_share=share, data_folder=context.data_folder or str(folder))
    _SESSIONS[key] = _Session(context, folder)
    threading.Thread(target=_close_when_over, args=(key,), daemon=True).start()


def _close_when_over(key: tuple[str, str]) -> None:
    while key in _SESSIONS:
        sleep(1)
        _close_if_over(key)


def _close_if_over(key: tuple[str, str]) -> None:
    with _LOCK:
        session = _SESSIONS.get(key)
        if not session or session.calls:
            return
        if session.ended or monotonic() > session.heard + _SILENCE_SECONDS:
            for supervisor in _SESSIONS.pop(key).supervisors.values():
                supervisor.close()
            shutil.rmtree(session.folder, ignore_errors=True)


def _is_abandoned() -> bool:
    """Whether the driver has gone, so that Dask cancelled this task, or the worker is closing."""
    worker = get_worker()
    task = worker.state.tasks.get(thread_state.key)
    return task is None or task.state == "cancelled" or worker.status.name.startswith("clos")
