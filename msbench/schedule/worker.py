"""The functions that the driver has a Dask worker call: one as a task, the others beside tasks."""

import os
import pickle
import platform
from typing import Any

from distributed import Worker, get_worker

from msbench.identity import requirements, resources
from msbench.identity.machine import this_machine
from msbench.model.call import File
from msbench.model.guest import Part
from msbench.sandbox.context import Context
from msbench.schedule.session import Session

#: The sessions of this process, by their sweep and their worker's address.
_SESSIONS: dict[tuple[str, str], Session] = {}


def run_batch(sweep: str, batch: int, offer: bytes) -> None:
    """Run a batch as a task. Its results travel in reports, so the task itself has none."""
    if session := _SESSIONS.get((sweep, get_worker().address)):
        session.run(batch, pickle.loads(offer))


def describe(_worker: Worker, required: list[str]) -> dict[str, Any]:
    """Describe this worker, in plain types that any version of the driver can read."""
    affinity = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    return {
        "installed": requirements.installed(required),
        "cpu": this_machine().cpu,
        "host": this_machine().host,
        "cores": resources.cores(),
        "place": f"{platform.node()} {affinity}",
    }


def open_session(worker: Worker, sweep: str, context: Context, slots: int) -> None:
    for key, session in list(_SESSIONS.items()):
        if session.is_closed:
            _SESSIONS.pop(key, None)
    if (sweep, worker.address) not in _SESSIONS:
        resources.allow_many_open_files()
        _SESSIONS[sweep, worker.address] = Session(worker, sweep, context, slots)


def receive_chunk(worker: Worker, sweep: str, file: File | Part, offset: int, chunk: bytes) -> None:
    _SESSIONS[sweep, worker.address].files.receive(file, offset, chunk)


def end_session(worker: Worker, sweep: str) -> None:
    if session := _SESSIONS.pop((sweep, worker.address), None):
        session.end()
