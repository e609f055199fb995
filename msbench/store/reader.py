"""Turn the rows of the results file into records."""

import json
import math
import struct
import sys
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from sqlite3 import Connection
from typing import Any, NamedTuple

from msbench.identity import ids
from msbench.model.columns import SCORE_COLUMNS
from msbench.model.configuration import Conditions, Configuration
from msbench.model.identities import Sweep, Variant, Workload
from msbench.model.measurement import Trace
from msbench.model.record import Provenance, Texts, TrialRecord
from msbench.model.status import Status
from msbench.model.study import ClaimRecord, PlotRecord, StudyRecord
from msbench.store.packing import unpack_trace
from msbench.store.parts import PartReader, from_json

#: Below SQLite's least limit on the parameters of a statement.
_CHUNK = 900
_MOST_RECENT = 10_000
_SCORES = struct.Struct(f"<{len(SCORE_COLUMNS)}d")
_Names = tuple[str, ...]


class _Shared(NamedTuple):
    """The fields of a `TrialRecord` that the seeds of a configuration mostly have in common."""

    sweep: Sweep
    configuration: Configuration
    status: Status
    message: str
    columns: tuple[str, ...]
    bound: Any
    provenance: Provenance
    counts_steps: bool
    method: str
    disturbed: bool
    superseded: bool


class Reader:
    """Reads trials by their numbers, in chunks, so that a running sweep never waits for long."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._parts = connection, PartReader(connection)
        # Records then share one object for each of these, which saves most of their memory.
        self._configuration, self._sweep = cache(self._read_configuration), cache(self._read_sweep)
        self._columns = cache(self._read_columns)
        self._shared = lru_cache(_MOST_RECENT)(self._read_shared)
        self._instance = lru_cache(_MOST_RECENT)(ids.instance_id)

    def records(self, numbers: Sequence[int], sweep: int | None) -> Iterator[TrialRecord]:
        """Yield trials as this sweep asked for them or, without one, as the latest did."""
        asked = "latest" if sweep is None else "sweep_trials"
        query = (
            "SELECT trials.id, trials.seed, is_seeded, peak_memory, finished_at, metrics,"
            " steps, time, cpu_time, objective, lower_bound, error,"
            " asked.sweep, asked.configuration, status, message, metric_names, bound, provenance,"
            f" method, counts_steps, disturbed, {'asked.superseded' if sweep is None else 'FALSE'}"
            f" FROM trials JOIN {asked} AS asked ON asked.trial = trials.id"
        )
        if sweep is not None:
            query += f" AND asked.sweep = {sweep:d}"
        return map(self._record, self._select(query, "trials.id", numbers))

    def traces(self, numbers: Sequence[int]) -> dict[int, Trace]:
        rows = self._select("SELECT trial, metric_names, trace FROM details", "trial", numbers)
        return {n: unpack_trace(self._parts.get(_Names, names), trace) for n, names, trace in rows}

    def texts(self, numbers: Sequence[int]) -> dict[int, Texts]:
        rows = self._select("SELECT trial, traceback, output FROM details", "trial", numbers)
        return {number: Texts(traceback, output) for number, traceback, output in rows}

    def answers(self, numbers: Sequence[int]) -> dict[int, bytes | None]:
        """Read the answers of those among these trials that ran under `save_answers`."""
        return dict(self._select("SELECT trial, content FROM answers", "trial", numbers))

    def studies(self, numbers: Sequence[int]) -> list[StudyRecord]:
        """Read the studies whose trials are all among these."""
        rows = self._connection.execute(
            "SELECT name, claims, plots, trials FROM studies"
        ).fetchall()
        at_hand = set(numbers) if rows else set()
        return [
            StudyRecord(
                name, from_json(list[ClaimRecord], claims), from_json(list[PlotRecord], plots)
            )
            for name, claims, plots, trials in rows
            if at_hand.issuperset(json.loads(trials))
        ]

    def _record(self, row: tuple[Any, ...]) -> TrialRecord:
        number, seed, is_seeded, peak_memory, finished_at, metrics = row[:6]
        scores, shared = row[6:12], self._shared(*row[12:])
        if None in scores:  # SQLite stores NaN as NULL.
            scores = tuple([math.nan if score is None else score for score in scores])
        workload = shared.configuration.workload
        return TrialRecord(
            number,
            shared.sweep,
            shared.configuration,
            seed,
            self._instance(workload.id, seed if is_seeded else None),
            shared.status,
            shared.message,
            shared.columns,
            _SCORES.pack(*scores) + metrics,
            shared.bound,
            peak_memory,
            shared.counts_steps,
            shared.method,
            shared.disturbed,
            shared.provenance,
            sys.intern(finished_at),
            shared.superseded,
        )

    def _read_shared(self, *values: Any) -> _Shared:
        sweep, configuration, status, message, names, bound, provenance, method, *flags = values
        counts_steps, disturbed, superseded = map(bool, flags)
        return _Shared(
            sweep=self._sweep(sweep),
            configuration=self._configuration(configuration),
            status=Status(status),
            message=message,
            columns=self._columns(names),
            bound=bound and sys.intern(bound),
            provenance=self._parts.get(Provenance, provenance),
            counts_steps=counts_steps,
            method=method,
            disturbed=disturbed,
            superseded=superseded,
        )

    def _read_columns(self, metric_names: int) -> tuple[str, ...]:
        return *SCORE_COLUMNS, *self._parts.get(_Names, metric_names)

    def _read_configuration(self, number: int) -> Configuration:
        query = "SELECT workload, variant, conditions FROM configurations WHERE id = ?"
        workload, variant, conditions = self._connection.execute(query, (number,)).fetchone()
        return Configuration(
            self._parts.get(Workload, workload),
            self._parts.get(Variant, variant),
            self._parts.get(Conditions, conditions),
        )

    def _read_sweep(self, number: int) -> Sweep:
        query = "SELECT id, number, git_commit, started FROM sweeps WHERE number = ?"
        return Sweep(*self._connection.execute(query, (number,)).fetchone())

    def _select(self, query: str, column: str, numbers: Sequence[int]) -> Iterator[tuple[Any, ...]]:
        for start in range(0, len(numbers), _CHUNK):
            chunk = numbers[start : start + _CHUNK]
            where = f" WHERE {column} IN ({','.join('?' * len(chunk))}) ORDER BY {column}"
            yield from self._connection.execute(query + where, chunk).fetchall()
