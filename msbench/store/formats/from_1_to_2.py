"""Copy a file of format 1 into format 2.

Format 1 recorded the parameters of a trial, but not which code or which content of a file lay
behind them. So its trials get ids of their own: they stay together as they were, are never ranked
against newer trials, and are never reused.
"""

import json
import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from sqlite3 import Connection, Row
from typing import Any

from msbench.identity import ids
from msbench.model.columns import as_columns
from msbench.store.packing import pack
from msbench.store.parts import PartWriter

_HARNESS = "format 1"
_SWEEP_NUMBER = 1
_CHUNK = 2000
_KINDS = ("problem", "data", "solver", "observer")
_SCORES = ("steps", "time", "cpu_time", "objective", "lower_bound", "error")
_RANKINGS = ("time", "near_best", "recovery")
#: The data sources of that release which did not draw from the seed.
_FIXED_DATA = ("file", "arrays", "diabetes", "breast_cancer", "digits", "wine", "iris")
#: The metrics that the harness itself added.
_OWN_METRICS = ("setting", "time_min", "time_max")

Json = dict[str, Any]


def copy(old: Connection, new: Connection) -> None:
    old.row_factory = Row
    # A driver of that release may be writing. What it adds after this point is left out.
    old.execute("BEGIN")
    last = old.execute("SELECT max(id) FROM trials").fetchone()[0] or 0
    current = {row["configuration"]: row for row in old.execute("SELECT * FROM current")}
    provenance = {row[0]: json.loads(row[1]) for row in old.execute("SELECT * FROM provenance")}
    studies = [tuple(row) for row in old.execute("SELECT name, claims, plots, trials FROM studies")]
    progress = old.execute("SELECT progress FROM sweep").fetchone()
    old.execute("COMMIT")

    copier, commit = _TrialCopier(new, provenance), None
    for row in _trials(old, last):
        asked = current[row["configuration"]]
        is_current = asked["trial"] == row["id"]
        copier.add(row, asked["rank"], asked["margin"], superseded=not is_current)
        if is_current:
            commit = provenance[row["provenance"]]["commit"]
    new.executemany("INSERT INTO studies VALUES (?, ?, ?, ?)", studies)
    if progress:
        _add_sweep(new, progress[0], commit)


def _trials(old: Connection, last: int) -> Iterator[Row]:
    """Yield the trials in chunks, so that a running sweep never waits long for the file."""
    query = "SELECT * FROM trials JOIN details ON trial = id WHERE id BETWEEN ? AND ? ORDER BY id"
    for first in range(1, last + 1, _CHUNK):
        yield from old.execute(query, (first, min(first + _CHUNK - 1, last))).fetchall()


def _add_sweep(new: Connection, progress: str, commit: str | None) -> None:
    """Format 1 did not tell sweeps apart, so all its trials belong to one, with the last commit."""
    started = datetime.fromtimestamp(json.loads(progress)["started"], UTC)
    name = f"{started:%Y%m%d-%H%M%S}-old"
    row = _SWEEP_NUMBER, name, commit, started.isoformat(timespec="seconds"), progress
    new.execute("INSERT INTO sweeps VALUES (?, ?, ?, ?, ?)", row)


class _TrialCopier:
    """Writes old trials into the new tables."""

    def __init__(self, new: Connection, provenance: dict[int, Json]) -> None:
        self._new, self._parts, self._facts = new, PartWriter(new), provenance
        self._provenance = {n: self._parts.add(_provenance(f)) for n, f in provenance.items()}
        self._configurations: dict[tuple[Any, ...], int] = {}

    def add(self, row: Row, rank: str, margin: float, superseded: bool) -> None:
        configuration = self._configuration(row, rank, margin)
        metrics = _renamed(json.loads(row["metrics"]))
        is_complete = row["status"] in ("solved", "finished") and row["cpu_time"] is not None
        is_tolerance = "setting" in metrics and row["steps"] == 1
        copied = (
            "id",
            "seed",
            "status",
            "message",
            "bound",
            "peak_memory",
            "finished_at",
            *_SCORES,
        )
        values = {name: row[name] for name in copied} | {
            "configuration": configuration,
            "is_seeded": row["data"] not in _FIXED_DATA,
            "metric_names": self._parts.add_shared(tuple(metrics)),
            "metrics": pack(metrics.values()),
            "counts_steps": not is_tolerance,
            "disturbed": is_complete and row["time"] > 1.5 * row["cpu_time"] + 0.002,
            "time_needed": math.inf,
            "warm_up_needed": math.inf,
            "provenance": self._provenance[row["provenance"]],
        }
        execute, number = self._new.execute, row["id"]
        marks = ", ".join("?" * len(values))
        execute(f"INSERT INTO trials ({', '.join(values)}) VALUES ({marks})", list(values.values()))
        details = number, *self._trace(row["trace"]), row["traceback"], row["output"]
        execute("INSERT INTO details VALUES (?, ?, ?, ?, ?)", details)
        execute("INSERT INTO sweep_trials VALUES (?, ?, ?)", (_SWEEP_NUMBER, number, configuration))
        latest = number, _SWEEP_NUMBER, configuration, row["seed"], superseded
        execute("INSERT INTO latest VALUES (?, ?, ?, ?, ?)", latest)

    def _trace(self, text: str) -> tuple[int, bytes]:
        columns = json.loads(text)
        scores = [columns.pop(name, []) for name in _SCORES]
        names = _renamed(dict.fromkeys(columns, 0.0))
        points = zip(*scores, *columns.values(), strict=True)
        numbers = [math.nan if value is None else value for point in points for value in point]
        return self._parts.add_shared(tuple(names)), pack(numbers)

    def _configuration(self, row: Row, rank: str, margin: float) -> int:
        known = row["label"], row["parameters"], row["provenance"], rank, margin
        if known not in self._configurations:
            self._configurations[known] = self._add_configuration(row, rank, margin)
        return self._configurations[known]

    def _add_configuration(self, row: Row, rank: str, margin: float) -> int:
        names = {kind: row[kind] for kind in ("problem", "data", "solver") if row[kind]}
        values = json.loads(row["parameters"]) | names
        origin = self._facts[row["provenance"]]["origin"]
        paths = {key: path for key, path in origin.items() if key != "plugins"}
        labels = _split_label(row["label"], values)
        problem, data, solver, observer = (_choice(k, values, paths, labels) for k in _KINDS)
        stop = {
            key.removeprefix("stop."): v for key, v in values.items() if key.startswith("stop.")
        }
        budget = {name: stop.pop(name) for name in ("time", "steps", "memory", "warmup")}

        workload_id = ids.legacy_id(_essence(problem), _essence(data))
        variant_id = ids.legacy_id(_essence(solver))
        protocol_id = ids.legacy_id(stop, _essence(observer))
        takes_seed = row["data"] not in _FIXED_DATA
        workload = {"id": workload_id, "problem": problem, "data": data, "takes_seed": takes_seed}
        conditions = {
            "protocol": {"id": protocol_id, "observer": observer, "harness": _HARNESS} | stop,
            "budget": budget,
            "ranking": {"name": rank, "margin": margin, "is_column": rank not in _RANKINGS},
            "label": _label(labels["stop"]),
        }
        parts = [
            self._parts.add(p) for p in (workload, {"id": variant_id, "solver": solver}, conditions)
        ]
        key, request = (
            f"{workload_id} {variant_id} {protocol_id}",
            ids.request_id(values | paths, ""),
        )
        insert = "INSERT INTO configurations VALUES (NULL, ?, ?, ?, ?, ?)"
        return self._new.execute(insert, (key, request, *parts)).lastrowid or 0


def _choice(kind: str, values: Json, paths: Json, labels: dict[str, str]) -> Json | None:
    if kind not in values:
        return None
    return {
        "name": values[kind],
        "parameters": {key: value for key, value in values.items() if key.startswith(f"{kind}.")},
        "label": _label(labels[kind]),
        "paths": {key: path for key, path in paths.items() if key.startswith(f"{kind}.")},
        "content": "",
        "code": "",
        "libraries": "",
    }


def _essence(choice: Json | None) -> list[Any]:
    """List all that is known to tell one plugin's call from another."""
    return [choice["name"], choice["parameters"] | choice["paths"]] if choice else []


def _split_label(label: str, values: Json) -> dict[str, str]:
    """Cut a label into the piece of each plugin, and that of the `stop.*` keys."""
    stop_keys = re.search(r"( stop\.\w+=\S+)*$", label)
    assert stop_keys is not None
    rest, pieces = label[: stop_keys.start()], {"stop": stop_keys[0].strip()}
    for kind in reversed(_KINDS[1:]):
        if kind in values:
            rest, start, piece = rest.rpartition(f" {kind}={values[kind]}")
            pieces[kind] = start.lstrip() + piece
    return pieces | {"problem": rest}


def _label(text: str) -> Json:
    return {"overrides": text, "plain": text, "by_content": text}


def _provenance(facts: Json) -> Json:
    return {
        "machine": {"cpu": facts["cpu"], "host": facts["host"]},
        "commit": facts["commit"],
        "versions": facts["versions"],
        "plugins": facts["origin"]["plugins"],
        "references": [],
    }


def _renamed(metrics: dict[str, float]) -> dict[str, float]:
    """Move the metrics that a fixed column would hide out of its way."""
    renamed: dict[str, float] = {}
    for name, value in metrics.items():
        renamed |= {name: value} if name in _OWN_METRICS else as_columns({name: value})
    return renamed
