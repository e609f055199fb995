"""Read stored results."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msbench.store.database import connect

if TYPE_CHECKING:
    from pandas import DataFrame

Row = dict[str, Any]
CHOICES = ("problem", "data", "solver", "seed")
_SCORES = ("time", "cpu_time", "steps", "objective", "lower_bound", "error")
_DETAILS = ("label", "bound", "peak_memory", "rank", "margin", "finished_at")
_PROVENANCE = ("host", "cpu", "threads", "commit", "versions")
_GROUPS = ("problem.", "data.", "solver.", "observer", "stop.")
_CHUNK = 900  # Below SQLite's least limit on the parameters of a statement.


@dataclass(frozen=True, repr=False)
class Results:
    """Some of the trials in a results folder."""

    out: Path
    ids: tuple[int, ...]

    @classmethod
    def open(cls, out: Path, history: bool = False, statuses: tuple[str, ...] = ()) -> "Results":
        """The newest trial of each configuration or, with `history`, every stored trial."""
        query = "SELECT id FROM trials" + ("" if history else " JOIN current ON trial = id")
        query += f" WHERE status IN ({','.join('?' * len(statuses))})" if statuses else ""
        with connect(out) as connection:
            return cls(out, tuple(sorted(row[0] for row in connection.execute(query, statuses))))

    def __repr__(self) -> str:
        return f"<Results: {len(self.ids)} trials in {self.out}; see .trials and .traces>"

    @cached_property
    def trials(self) -> "DataFrame":
        """A row for each trial."""
        texts = self.texts()
        rows = [
            row | dict(zip(("traceback", "output"), texts[row["trial"]], strict=True))
            for row in self.rows()
        ]
        tail = (*_DETAILS, "disturbed", *_PROVENANCE, "trial", "traceback", "output")
        return _frame(rows, ("status", "message", *_SCORES), tail)

    @cached_property
    def traces(self) -> "DataFrame":
        """A row for each checkpoint, with its trial's configuration and status."""
        points = [point for trace in self.trace_rows(list(self.ids)).values() for point in trace]
        keys = [
            c for c in self.trials if c in (*CHOICES, "status", "trial") or c.startswith(_GROUPS)
        ]
        frame = _frame(points, _SCORES, ("trial",)).drop(columns=list(CHOICES))
        return self.trials[keys].merge(frame, on="trial")

    def rows(self) -> list[Row]:
        """The trials as flat dictionaries, without their traceback and output."""
        names = (*CHOICES, "status", "message", *_SCORES, *_DETAILS)
        with connect(self.out) as connection:
            known = connection.execute("SELECT id, facts FROM provenance")
            provenance = {row_id: _provenance(facts) for row_id, facts in known}
        query = f"SELECT id, provenance, parameters, metrics, {', '.join(names)} FROM trials"
        query += " LEFT JOIN current ON trial = id"
        rows, parse = [], lru_cache(maxsize=4096)(json.loads)  # Rows then share their strings.
        for row_id, source, parameters, metrics, *values in self._select(query, "id"):
            row = json.loads(metrics) | parse(parameters) | dict(zip(names, values, strict=True))
            rows.append(row | provenance[source] | {"disturbed": _disturbed(row), "trial": row_id})
        return rows

    def texts(self) -> dict[int, list[str]]:
        """Each trial's traceback and output."""
        return dict(self._details("traceback, output"))

    def origin(self, trial: int) -> Row:
        """The config keys that say where a trial's plugin and data files were."""
        query = "SELECT facts FROM provenance p JOIN trials t ON provenance = p.id WHERE t.id = ?"
        with connect(self.out) as connection:
            return json.loads(connection.execute(query, (trial,)).fetchone()[0])["origin"]

    @cached_property
    def claims(self) -> "DataFrame":
        """A row for each claim of the studies that were run in this folder."""
        import pandas as pd

        found = self.claim_rows().items()
        return pd.DataFrame([{"study": name} | claim for name, rows in found for claim in rows])

    def claim_rows(self) -> dict[str, list[Row]]:
        """The claims of each study whose trials are all among these."""
        return self._of_studies("claims")

    def plot_rows(self) -> dict[str, list[Row]]:
        return self._of_studies("plots")

    def rankings(self) -> list[tuple[Any, ...]]:
        """A summary of how the folder's trials are ranked, which changes if any ranking does."""
        with connect(self.out) as connection:
            return connection.execute(
                "SELECT rank, margin, sum(trial) FROM current GROUP BY 1, 2"
            ).fetchall()

    def _of_studies(self, column: str) -> dict[str, list[Row]]:
        with connect(self.out) as connection:
            rows = connection.execute(f"SELECT name, {column}, trials FROM studies").fetchall()
        ids = set(self.ids)
        return {name: json.loads(c) for name, c, used in rows if ids.issuperset(json.loads(used))}

    def trace_rows(self, ids: list[int]) -> dict[int, list[Row]]:
        """The checkpoints of each of these trials."""
        traces = {}
        for row_id, (text,) in Results(self.out, tuple(ids))._details("trace"):
            columns = json.loads(text)
            points = zip(*columns.values(), strict=True)
            traces[row_id] = [dict(zip(columns, p, strict=True), trial=row_id) for p in points]
        return traces

    def _details(self, columns: str) -> Iterator[tuple[int, list[str]]]:
        for row_id, *values in self._select(f"SELECT trial, {columns} FROM details", "trial"):
            yield row_id, values

    def _select(self, query: str, id_column: str) -> Iterator[tuple[Any, ...]]:
        # In chunks, so that a reader never holds the lock that a running sweep waits for.
        with connect(self.out) as connection:
            for start in range(0, len(self.ids), _CHUNK):
                ids = self.ids[start : start + _CHUNK]
                where = f" WHERE {id_column} IN ({','.join('?' * len(ids))})"
                yield from connection.execute(query + where, ids).fetchall()


def _disturbed(row: Row) -> bool:
    """Whether a trial spent much of its time off the processor, as when it shares its core."""
    measured = row["cpu_time"] is not None and row["status"] in ("solved", "finished")
    return measured and row["time"] > 1.5 * row["cpu_time"] + 0.002


def _provenance(facts: str) -> Row:
    row = json.loads(facts)
    del row["origin"]
    return row | {"versions": json.dumps(row["versions"], sort_keys=True)}


def _frame(rows: list[Row], middle: tuple[str, ...], tail: tuple[str, ...]) -> "DataFrame":
    """The choices, the parameters, `middle`, the problem's metrics and `tail`, in that order."""
    import pandas as pd

    present = dict.fromkeys(name for row in rows for name in row)
    parameters = [name for group in _GROUPS for name in present if name.startswith(group)]
    head = [*CHOICES, *parameters, *middle]
    metrics = [name for name in present if name not in {*head, *tail}]
    frame = pd.DataFrame(rows, columns=[*head, *metrics, *tail])
    return frame.astype({name: int if name == "steps" else float for name in _SCORES})
