"""Turn the rows of the results file into records."""

import json
import math
from collections.abc import Iterator, Sequence
from sqlite3 import Connection
from typing import Any

from msbench.identity import ids
from msbench.model.configuration import Conditions, Configuration
from msbench.model.identities import Sweep, Variant, Workload
from msbench.model.measurement import Checkpoint, Trace
from msbench.model.record import Provenance, Texts, TrialRecord
from msbench.model.status import Status
from msbench.model.study import ClaimRecord, PlotRecord, StudyRecord
from msbench.store.packing import unpack, unpack_trace
from msbench.store.parts import PartReader, from_json

#: Below SQLite's least limit on the parameters of a statement.
_CHUNK = 900
_Names = tuple[str, ...]


class Reader:
    """Reads trials by their numbers, in chunks, so that a running sweep never waits for long."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._parts = connection, PartReader(connection)
        self._configurations: dict[int, Configuration] = {}
        self._sweeps: dict[int, Sweep] = {}

    def records(self, numbers: Sequence[int], sweep: int | None) -> Iterator[TrialRecord]:
        """Yield trials as this sweep asked for them or, without one, as the latest did."""
        asked = "latest" if sweep is None else "sweep_trials"
        query = (
            "SELECT trials.id, asked.sweep, asked.configuration, trials.seed, is_seeded, status,"
            " message, metric_names, metrics, bound, peak_memory, counts_steps, disturbed,"
            " provenance, finished_at,"
            f" {'asked.superseded' if sweep is None else 'FALSE'},"
            " steps, time, cpu_time, objective, lower_bound, error"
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
        number, sweep, configuration_number, seed, is_seeded, status, message = row[:7]
        names, packed, bound, peak_memory, counts_steps, disturbed = row[7:13]
        provenance, finished_at, superseded, steps, *scores = row[13:]
        configuration = self._configuration(configuration_number)
        metrics = dict(zip(self._parts.get(_Names, names), unpack(packed), strict=True))
        # SQLite stores NaN as NULL.
        time, cpu_time, objective, lower_bound, error = (
            math.nan if x is None else x for x in scores
        )
        return TrialRecord(
            number=number,
            sweep=self._sweep(sweep),
            configuration=configuration,
            seed=seed,
            instance=ids.instance_id(configuration.workload.id, seed if is_seeded else None),
            status=Status(status),
            message=message,
            final=Checkpoint(steps, time, cpu_time, objective, lower_bound, error, metrics),
            bound=bound,
            peak_memory=peak_memory,
            counts_steps=bool(counts_steps),
            disturbed=bool(disturbed),
            provenance=self._parts.get(Provenance, provenance),
            finished_at=finished_at,
            superseded=bool(superseded),
        )

    def _configuration(self, number: int) -> Configuration:
        if number not in self._configurations:
            query = "SELECT workload, variant, conditions FROM configurations WHERE id = ?"
            workload, variant, conditions = self._connection.execute(query, (number,)).fetchone()
            self._configurations[number] = Configuration(
                self._parts.get(Workload, workload),
                self._parts.get(Variant, variant),
                self._parts.get(Conditions, conditions),
            )
        return self._configurations[number]

    def _sweep(self, number: int) -> Sweep:
        if number not in self._sweeps:
            query = "SELECT id, number, git_commit, started FROM sweeps WHERE number = ?"
            self._sweeps[number] = Sweep(*self._connection.execute(query, (number,)).fetchone())
        return self._sweeps[number]

    def _select(self, query: str, column: str, numbers: Sequence[int]) -> Iterator[tuple[Any, ...]]:
        for start in range(0, len(numbers), _CHUNK):
            chunk = numbers[start : start + _CHUNK]
            where = f" WHERE {column} IN ({','.join('?' * len(chunk))}) ORDER BY {column}"
            yield from self._connection.execute(query + where, chunk).fetchall()
