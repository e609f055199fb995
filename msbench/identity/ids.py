"""Every id is computed here, and nowhere else.

| Id       | Is the same when                                           | Is not changed by        |
|----------|------------------------------------------------------------|--------------------------|
| workload | the problem and the data are, in parameters and in code    | a file's path or name    |
| instance | the workload is, and the seed if it draws from that        |                          |
| variant  | the solver is, in parameters, code and libraries           | where its file lies      |
| protocol | the target, the way of timing and the harness's code are   | budgets, and comments    |
"""

import json
import secrets
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from pydantic_core import to_jsonable_python

from msbench.identity.code import Fingerprint
from msbench.identity.hashing import digest
from msbench.model.call import Address, Call, File
from msbench.model.guest import REQUIRES, Guest

_BUDGET_KEYS = ("stop.time", "stop.steps", "stop.memory", "stop.warmup")


def call_id(
    address: Address,
    fingerprint: Fingerprint,
    arguments: Mapping[str, Any],
    files: Mapping[str, list[File]],
    parts: Mapping[str, Call],
    guest: Guest | None,
) -> str:
    """The id of a plugin with its arguments, in which a file counts by its content alone."""
    is_solver = address.kind == "solver"  # Its requirements count by what they were resolved to.
    values = {key: value for key, value in arguments.items() if key != REQUIRES or not is_solver}
    values |= {key: [file.digest for file in named] for key, named in files.items()}
    values |= {key: part.id for key, part in parts.items()}
    return digest(address.name, *code_and_libraries(fingerprint, guest), _canonical(values))


def code_and_libraries(fingerprint: Fingerprint, guest: Guest | None) -> tuple[str, str]:
    """Hash a plugin's source, with its program's, and the libraries that really run under it."""
    if guest is None:
        return fingerprint.code, fingerprint.libraries_digest
    if guest.program is None:
        return fingerprint.code, guest.environment.id
    code = digest(fingerprint.code, repr(guest.program))
    return code, digest(fingerprint.libraries_digest, guest.environment.id)


def workload_id(problem: Call, data: Call | None) -> str:
    return _short(problem.id, data.id if data else "")


def instance_id(workload: str, seed: int | None) -> str:
    """The id of a workload's instance. `seed` is None if the workload does not draw from it."""
    return workload if seed is None else f"{workload}-{seed}"


def variant_id(solver: Call) -> str:
    return _short(solver.id)


def protocol_id(settings: Mapping[str, Any], observer: Call | None, harness: str) -> str:
    """The id of a protocol. `settings` are the `stop.*` keys that are not budgets."""
    return _short(_canonical(settings), observer.id if observer else "", harness)


def sweep_id(started: datetime) -> str:
    """A new id, which reads as a date and is unique among machines too."""
    return f"{started:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def request_id(values: Mapping[str, Any], arrays: str) -> str:
    """An id of what the user chose, which stays the same when code or a file is edited.

    A new trial supersedes the older ones that have its request and its seed. `values` has every
    config key, with absolute paths. Arrays have no path, so they count by the hash `arrays`.
    """
    chosen = {key: value for key, value in values.items() if key not in _BUDGET_KEYS}
    return _short(json.dumps(chosen, sort_keys=True), arrays)


def legacy_id(*known: Any) -> str:
    """An id for a trial that was stored without one, made of all that is known about it.

    It equals no id of a newer trial, since nothing shows that the code and the data were the same.
    """
    return "old-" + _short(json.dumps(known, sort_keys=True))[:16]


def _canonical(values: Mapping[str, Any]) -> str:
    return json.dumps(to_jsonable_python(values, fallback=repr), sort_keys=True)


def _short(*parts: str) -> str:
    """Hash to 80 bits, which is short enough to read and too long to collide."""
    return digest(*parts)[:20]
