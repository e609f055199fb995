"""What runs on a Dask worker: a session for each sweep, with a supervisor for each slot."""

import os
import pickle
import platform
import shutil
import tempfile
import threading
from collections import deque
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic, sleep
from typing import Any

from distributed import get_worker
from distributed.system import MEMORY_LIMIT
from distributed.worker import thread_state

from msbench.errors import InputError
from msbench.plan.trials import File, Trial
from msbench.plugins.fingerprint import file_digest
from msbench.schedule import environment
from msbench.schedule.process import Context
from msbench.schedule.provenance import cores, describe_machine
from msbench.schedule.supervisor import Supervisor
from msbench.trial.instances import Bounds
from msbench.trial.outcome import Outcome

#: A turn holds finished outcomes, and trials that another slot could start, no longer than this.
_TURN_SECONDS = 0.4
#: A session that hears nothing from its driver for this long ends, with its children.
_LEASE_SECONDS = 10.0


@dataclass
class Turn:
    """What a slot did with the trials that it was offered, in their order."""

    outcomes: list[Outcome | InputError]
    #: Whether the trial after those is still running. The slot's next turn reports it.
    busy: bool
    #: The instances that it built, with their bounds.
    built: dict[Any, Bounds]
    #: Whether numba is compiling for the running trial.
    compiling: bool


@dataclass
class _Session:
    context: Context
    folder: Path
    supervisors: dict[int, Supervisor] = field(default_factory=dict)
    #: Where the files are on this machine, by the digest of their content.
    files: dict[str, str] = field(default_factory=dict)
    calls: int = 0
    heard: float = field(default_factory=monotonic)
    ended: bool = False

    def missing(self, files: list[File]) -> list[File]:
        """Those that must be sent: the ones not here already, under the driver's own path."""
        for file in files:
            path = Path(file.path)
            if os.access(path, os.R_OK) and path.is_file() and file_digest(path) == file.digest:
                self.files[file.digest] = file.path
        return [file for file in files if file.digest not in self.files]

    def receive(self, file: File, offset: int, chunk: bytes) -> bool:
        path = self.folder / file.digest / Path(file.path).name
        path.parent.mkdir(exist_ok=True)
        with path.open("r+b" if offset else "wb") as out:
            out.seek(offset)
            out.write(chunk)
        self.files[file.digest] = str(path)
        return True

    def turn(self, slot: int, offered: list[tuple[Trial, Bounds | None]]) -> Turn:
        """Run trials until they are done or the turn is over."""
        if slot not in self.supervisors:
            self.supervisors[slot] = Supervisor(self.context)
        supervisor, waiting = self.supervisors[slot], deque(offered)
        outcomes: list[Outcome | InputError] = []
        end, was_compiling = monotonic() + _TURN_SECONDS, supervisor.compiling
        while (waiting or supervisor.running) and not self.ended:
            if not supervisor.running:
                trial, bounds = waiting.popleft()
                supervisor.start(self._relocated(trial), bounds)
            news = supervisor.built or supervisor.compiling != was_compiling
            if monotonic() > end and (outcomes or waiting or news):
                break
            if (outcome := supervisor.poll()) is None:
                self.ended |= _is_abandoned()
            else:
                outcomes.append(outcome)
                if isinstance(outcome, InputError):
                    break
        built, supervisor.built = supervisor.built, {}
        return Turn(outcomes, supervisor.running is not None, built, supervisor.compiling)

    def end(self) -> None:
        self.ended = True

    def _relocated(self, trial: Trial) -> Trial:
        for files in (files for call in trial.calls for files in call.file_lists()):
            files[:] = [file._replace(path=self.files[file.digest]) for file in files]
        return trial


_SESSIONS: dict[tuple[str, str], _Session] = {}
_LOCK = threading.Lock()


def serve(sweep: str, request: str, payload: bytes) -> bytes:
    """The one task that the driver submits. None means that the session has ended."""
    key, arguments = (sweep, get_worker().address), pickle.loads(payload)
    if request == "greet":
        return pickle.dumps(_greet(*arguments))
    with _LOCK:
        if request == "open":
            _open(key, *arguments)
        session = _SESSIONS.get(key)
        if session is None or request == "open":
            return pickle.dumps(session and True)
        session.calls += 1
    try:
        reply = getattr(session, request)(*arguments)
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


def _greet(libraries: list[str]) -> dict[str, Any]:
    """In plain types, which any version of the driver can read."""
    affinity = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    return {
        "environment": environment.describe(libraries),
        "machine": describe_machine(),
        "cores": cores(),
        # Workers with equal values here share their cores.
        "place": f"{platform.node()} {affinity}",
    }


def _open(key: tuple[str, str], context: Context, slots: int) -> None:
    if key in _SESSIONS:
        return
    worker = get_worker()
    folder = Path(tempfile.mkdtemp(prefix="msbench-", dir=worker.local_directory))
    share = context.memory_share or (worker.memory_manager.memory_limit or MEMORY_LIMIT) // slots
    context = replace(context, memory_share=share, shelf=context.shelf or str(folder))
    _SESSIONS[key] = _Session(context, folder)
    threading.Thread(target=_watch_lease, args=(key,), daemon=True).start()


def _watch_lease(key: tuple[str, str]) -> None:
    while key in _SESSIONS:
        sleep(1)
        _close_if_over(key)


def _close_if_over(key: tuple[str, str]) -> None:
    with _LOCK:
        session = _SESSIONS.get(key)
        if not session or session.calls:
            return
        if session.ended or monotonic() > session.heard + _LEASE_SECONDS:
            for supervisor in _SESSIONS.pop(key).supervisors.values():
                supervisor.close()
            shutil.rmtree(session.folder, ignore_errors=True)


def _is_abandoned() -> bool:
    """Whether the driver has gone, so that Dask cancelled this task, or the worker is closing."""
    worker = get_worker()
    task = worker.state.tasks.get(thread_state.key)
    return task is None or task.state == "cancelled" or worker.status.name.startswith("clos")
