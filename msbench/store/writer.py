"""The driver's side of the store: find what can be reused, and add what was run."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

from msbench.plan.trials import Trial
from msbench.schedule.provenance import current_commit
from msbench.store.sweeps import Progress
from msbench.trial.outcome import FAILURES, Checkpoint, Outcome


class Writer:
    """Each method is one transaction."""

    def __init__(self, connection: sqlite3.Connection, plugins: list[str]) -> None:
        self._connection, self._plugins = connection, plugins
        self._provenance_ids: dict[tuple[Any, ...], int] = {}
        self._commit = cache(current_commit)
        self._version = version("msbench-optim")
        #: The row of each trial of this sweep.
        self.ids: list[int] = []

    def reuse(self, trials: Mapping[str, Trial]) -> list[Trial]:
        """Make the stored results of these trials current, and return those still to run."""
        missing, current = [], []
        with self._connection as connection:
            for key, trial in trials.items():
                row = connection.execute(
                    "SELECT configuration, id, status FROM trials"
                    " WHERE key = ? ORDER BY id DESC LIMIT 1",
                    (key,),
                ).fetchone()
                if row is None or row[2] in FAILURES:
                    missing.append(trial)
                else:
                    current.append((trial, row[0], row[1]))
            self._make_current(current)
        return missing

    def add(
        self, finished: Iterable[tuple[Trial, Outcome, dict[str, Any]]], progress: Progress
    ) -> None:
        with self._connection as connection:
            connection.execute("INSERT OR REPLACE INTO sweep VALUES (1, ?)", (progress.dumps(),))
            self._make_current([self._insert(*item) for item in finished])

    def add_claims(self, study: str, claims: list[dict], plots: list[dict]) -> None:
        with self._connection as connection:
            row = study, json.dumps(claims), json.dumps(plots), json.dumps(sorted(self.ids))
            connection.execute("INSERT OR REPLACE INTO studies VALUES (?, ?, ?, ?)", row)

    def _make_current(self, rows: list[tuple[Trial, str, int]]) -> None:
        self._connection.executemany(
            "INSERT INTO current VALUES (:c, :id, :rank, :margin) ON CONFLICT (configuration)"
            " DO UPDATE SET (trial, rank, margin) = (:id, :rank, :margin)"
            " WHERE (trial, rank, margin) != (:id, :rank, :margin)",
            (vars(trial.ranking) | {"c": name, "id": row_id} for trial, name, row_id in rows),
        )
        self.ids += [row_id for _, _, row_id in rows]

    def _insert(
        self, trial: Trial, outcome: Outcome, machine: dict[str, Any]
    ) -> tuple[Trial, str, int]:
        final, configuration = outcome.final, trial.configuration
        row = final._asdict() | {
            "key": trial.key,
            "configuration": configuration,
            "label": trial.label,
            "problem": trial.problem.name,
            "data": trial.data and trial.data.name,
            "solver": trial.solver.name,
            "seed": trial.seed,
            "parameters": json.dumps(trial.parameters, default=repr),
            "status": outcome.status,
            "message": _encodable(outcome.message),
            "metrics": json.dumps(final.metrics),
            "bound": outcome.bound,
            "peak_memory": outcome.peak_memory,
            "finished_at": datetime.now(UTC).isoformat(timespec="seconds"),
            "provenance": self._provenance(trial, machine),
        }
        row_id = self._connection.execute(
            f"INSERT INTO trials ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})",
            list(row.values()),
        ).lastrowid
        assert row_id is not None
        self._connection.execute(
            "INSERT INTO details VALUES (?, ?, ?, ?)",
            (row_id, _columns(outcome.trace), _encodable(outcome.traceback), outcome.output),
        )
        return trial, configuration, row_id

    def _provenance(self, trial: Trial, machine: dict[str, Any]) -> int:
        key = (*trial.calls, trial.stop.threads, *machine.values())
        if key not in self._provenance_ids:
            calls = trial.calls
            versions = {name: found for call in calls for name, found in call.libraries.items()}
            paths = {f"{c.address.kind}.{k}": v for c in calls for k, v in c.located().items()}
            facts = machine | {
                "threads": trial.stop.threads,
                "commit": self._commit(),
                "versions": versions | {"msbench": self._version},
                "origin": {"plugins": self._plugins} | paths,  # What `msbench debug` needs.
            }
            text, execute = json.dumps(facts, default=str), self._connection.execute
            execute("INSERT OR IGNORE INTO provenance (facts) VALUES (?)", (text,))
            found = execute("SELECT id FROM provenance WHERE facts = ?", (text,))
            [self._provenance_ids[key]] = found.fetchone()
        return self._provenance_ids[key]


def _columns(trace: list[Checkpoint]) -> str:
    columns = dict(zip(Checkpoint._fields, zip(*trace, strict=True), strict=False))
    metrics = columns.pop("metrics", ())
    for name in dict.fromkeys(name for found in metrics for name in found):
        columns[name] = tuple(found.get(name) for found in metrics)
    return json.dumps(columns, separators=(",", ":"))


def _encodable(text: str) -> str:
    """An exception's text can hold lone surrogates, which SQLite refuses."""
    return text.encode(errors="replace").decode()
