"""The driver's side of the store: begin a sweep, and add its trials, reused or new."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import NamedTuple

from msbench.identity import ids
from msbench.identity.machine import current_commit
from msbench.model.configuration import Conditions, Configuration, RankingChoice
from msbench.model.identities import Machine
from msbench.model.record import Provenance
from msbench.model.status import Status
from msbench.model.study import StudyRecord
from msbench.model.trial import Calls, Trial
from msbench.plugins.ranking import Ranking
from msbench.plugins.registry import Registry
from msbench.schedule.updates import Finished
from msbench.store.database import transaction
from msbench.store.packing import pack, pack_trace
from msbench.store.parts import PartReader, PartWriter, to_json
from msbench.store.reuse import key_text
from msbench.store.sweeps import Progress

#: The statuses of failures, as a list in SQL.
_FAILURES = ", ".join(f"'{status}'" for status in Status if status.is_failure)


class _Placed(NamedTuple):
    """A configuration in the file."""

    number: int
    #: The stored configurations whose trials its own take the place of. It may be among them.
    replaces: tuple[int, ...]
    #: The same trials under larger budgets, which only give way to a trial that has solved.
    more_generous: tuple[int, ...]


class Writer:
    """Writes one sweep. Each public method is one transaction, and may raise `Locked`."""

    def __init__(
        self,
        connection: sqlite3.Connection,
        registry: Registry,
        ranking_of: Callable[[RankingChoice], Ranking],
    ) -> None:
        self._connection, self._registry, self._ranking_of = connection, registry, ranking_of
        self._parts, self._stored_parts = PartWriter(connection), PartReader(connection)
        self._placed: dict[Configuration, _Placed] = {}
        self._has_older_rows = cache(self._find_older_rows)
        self._provenance: dict[tuple[object, ...], int] = {}
        self._commit, self._version = current_commit(), version("msbench-optim")
        #: The number of this sweep once it has begun, and those of its trials.
        self.sweep = 0
        self.numbers: list[int] = []

    def begin(self, reused: list[tuple[Trial, int]], progress: Progress) -> None:
        """Record the sweep, with the number of the stored row for each trial that it reuses."""
        now = datetime.now(UTC)
        row = ids.sweep_id(now), self._commit, now.isoformat(timespec="seconds"), progress.dumps()
        with transaction(self._connection) as connection:
            added = connection.execute("INSERT INTO sweeps VALUES (NULL, ?, ?, ?, ?)", row)
            self.sweep = added.lastrowid or 0
            self._list_in_sweep(reused, are_new=False)

    def add(self, finished: Iterable[Finished], progress: Progress) -> None:
        """Store trials that have just finished, and how far the sweep has got."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        with transaction(self._connection) as connection:
            update = "UPDATE sweeps SET progress = ? WHERE number = ?"
            connection.execute(update, (progress.dumps(), self.sweep))
            rows = [(item.trial, self._insert(item, now)) for item in finished]
            self._list_in_sweep(rows, are_new=True)

    def add_study(self, study: StudyRecord) -> None:
        """Store what a study found on this sweep's trials."""
        trials = json.dumps(sorted(self.numbers))
        with transaction(self._connection) as connection:
            row = study.name, to_json(study.claims), to_json(study.plots), trials
            connection.execute("INSERT OR REPLACE INTO studies VALUES (?, ?, ?, ?)", row)

    def withdraw_ranking(self, trials: dict[int, Configuration]) -> None:
        """Give these rows back the ranking of their last sweep, or else this configuration's."""
        with transaction(self._connection) as connection:
            query = "SELECT trial, configuration, max(sweep) FROM sweep_trials WHERE sweep < ?"
            rows = connection.execute(f"{query} GROUP BY trial", (self.sweep,))
            earlier = {trial: configuration for trial, configuration, _ in rows}
            changes = [
                (earlier.get(number) or self._place(configuration).number, number, self.sweep)
                for number, configuration in trials.items()
            ]
            for table in ("sweep_trials", "latest"):
                update = f"UPDATE {table} SET configuration = ? WHERE trial = ? AND sweep = ?"
                connection.executemany(update, changes)

    def _list_in_sweep(self, rows: list[tuple[Trial, int]], are_new: bool) -> None:
        """Make these rows the sweep's, in place of the older ones that were asked for alike."""
        by_configuration: dict[Configuration, dict[int, int]] = defaultdict(dict)
        for trial, number in rows:
            by_configuration[trial.configuration][number] = trial.seed
        places = {c: self._place(c).number for c in by_configuration}
        execute_many, sweep = self._connection.executemany, self.sweep
        # One statement for many rows, in the order of the table's key, is several times faster.
        self._connection.execute(
            "INSERT INTO sweep_trials SELECT ?, CAST(key AS INTEGER) AS trial, value"
            " FROM json_each(?) ORDER BY trial",
            (sweep, json.dumps({number: places[trial.configuration] for trial, number in rows})),
        )
        if are_new:
            execute_many(
                "INSERT INTO latest VALUES (?, ?, ?, ?, FALSE)",
                ((number, sweep, places[t.configuration], t.seed) for t, number in rows),
            )
        else:
            self._take_over_listed_rows()
        for configuration, seeds in by_configuration.items():
            self._supersede(self._place(configuration), seeds)
        self.numbers += [number for _, number in rows]

    def _take_over_listed_rows(self) -> None:
        """Make this sweep the latest of the stored trials that it has listed."""
        listed = "SELECT trial FROM sweep_trials WHERE sweep = ?1"
        asked = "SELECT configuration FROM sweep_trials WHERE sweep = ?1 AND trial = latest.trial"
        for change in (
            f"sweep = ?1, superseded = FALSE WHERE trial IN ({listed})",
            # This column is in an index, so it is only written where it changes.
            f"configuration = ({asked}) WHERE sweep = ?1 AND configuration != ({asked})",
        ):
            self._connection.execute(f"UPDATE latest SET {change}", (self.sweep,))

    def _supersede(self, placed: _Placed, seeds: dict[int, int]) -> None:
        """Let some rows of a configuration replace older ones. `seeds` has the seed of each."""
        update = (
            "UPDATE latest SET superseded = TRUE WHERE configuration = ? AND seed = ? AND sweep < ?"
        )
        for older in filter(self._has_older_rows, placed.replaces):
            changes = ((older, seed, self.sweep) for seed in seeds.values())
            self._connection.executemany(update, changes)
        for older in filter(self._has_older_rows, placed.more_generous):
            self._connection.executemany(
                f"{update} AND EXISTS (SELECT * FROM trials"
                f" WHERE (id = ? AND status = '{Status.SOLVED}')"
                f" OR (id = latest.trial AND status IN ({_FAILURES})))",
                ((older, seed, self.sweep, number) for number, seed in seeds.items()),
            )

    def _find_older_rows(self, configuration: int) -> bool:
        """Whether a configuration has current rows of earlier sweeps. It can gain none."""
        query = "SELECT 1 FROM latest WHERE configuration = ? AND sweep < ? AND NOT superseded"
        return bool(self._connection.execute(query, (configuration, self.sweep)).fetchone())

    def _place(self, configuration: Configuration) -> _Placed:
        if configuration not in self._placed:
            self._placed[configuration] = self._find_or_add(configuration)
        return self._placed[configuration]

    def _find_or_add(self, configuration: Configuration) -> _Placed:
        key, request = key_text(configuration.key), _request_id(configuration)
        records = configuration.workload, configuration.variant, configuration.conditions
        parts = [self._parts.add_shared(record) for record in records]
        related = self._connection.execute(
            "SELECT id, key, workload, variant, conditions FROM configurations"
            " WHERE key = ? OR request = ?",
            (key, request),
        ).fetchall()
        number = next((number for number, _, *own in related if own == parts), None)
        if number is None:
            insert = "INSERT INTO configurations VALUES (NULL, ?, ?, ?, ?, ?)"
            number = self._connection.execute(insert, (key, request, *parts)).lastrowid or 0
        # Where the score is what a budget bought, another budget asks another question.
        at_budget = self._ranking_of(configuration.conditions.ranking).at_budget
        replaces, more_generous = [], []
        for older, older_key, _, _, conditions in related:
            budget = self._stored_parts.get(Conditions, conditions).budget
            if at_budget and budget != configuration.budget:
                continue
            if older_key == key and budget.exceeds(configuration.budget):
                more_generous.append(older)
            else:
                replaces.append(older)
        return _Placed(number, tuple(replaces), tuple(more_generous))

    def _insert(self, finished: Finished, now: str) -> int:
        trial, measurement, machine = finished
        final, execute = measurement.final, self._connection.execute
        row = {
            "configuration": self._place(trial.configuration).number,
            "seed": trial.seed,
            "is_seeded": trial.configuration.workload.takes_seed or measurement.drew_from_globals,
            "status": str(measurement.status),
            "message": _encodable(measurement.message),
            "steps": final.steps,
            "time": final.time,
            "cpu_time": final.cpu_time,
            "objective": final.objective,
            "lower_bound": final.lower_bound,
            "error": final.error,
            "metric_names": self._parts.add_shared(tuple(final.metrics)),
            "metrics": pack(final.metrics.values()),
            "bound": measurement.bound,
            "peak_memory": measurement.peak_memory,
            "counts_steps": measurement.counts_steps,
            "method": measurement.method,
            "disturbed": measurement.disturbed,
            "time_needed": measurement.time_needed,
            "warm_up_needed": measurement.warm_up_needed,
            "finished_at": now,
            "provenance": self._provenance_of(trial.calls, machine, measurement.references_tried),
        }
        insert = f"INSERT INTO trials ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        number = execute(insert, list(row.values())).lastrowid or 0
        names, trace = pack_trace(measurement.trace)
        texts = _encodable(measurement.traceback), measurement.output
        details = number, self._parts.add_shared(names), trace, *texts
        execute("INSERT INTO details VALUES (?, ?, ?, ?, ?)", details)
        if trial.calls.keeps_answer:
            execute("INSERT INTO answers VALUES (?, ?)", (number, measurement.answer))
        return number

    def _provenance_of(self, calls: Calls, machine: Machine, references_tried: int) -> int:
        addresses = tuple(call.address for call in calls.chosen())
        references = tuple(call.id for call in calls.problem.references[:references_tried])
        environment = calls.solver.guest and calls.solver.guest.environment
        known = machine, addresses, references, environment
        if known not in self._provenance:
            versions = {"msbench": self._version}
            for address in addresses:
                versions |= self._registry.fingerprint(address.kind, address.name).versions
            versions |= environment.versions if environment else {}
            plugins = self._registry.paths()
            provenance = Provenance(machine, self._commit, versions, plugins, references)
            self._provenance[known] = self._parts.add(provenance)
        return self._provenance[known]


def _request_id(configuration: Configuration) -> str:
    values, arrays = configuration.parameters, ""
    for choice in configuration.choices.values():
        values.update(choice.paths)
        if not choice.paths:
            arrays += choice.content
    return ids.request_id(values, arrays)


def _encodable(text: str) -> str:
    """Replace the lone surrogates that an exception's text can hold, which SQLite refuses."""
    return text.encode(errors="replace").decode()
