"""Decide which planned trials have a stored row that can stand for them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from sqlite3 import Connection
from typing import NamedTuple

from msbench.model.configuration import Budget, Conditions, Configuration
from msbench.model.record import Provenance
from msbench.model.status import Status
from msbench.model.trial import Calls, Trial
from msbench.store.parts import PartReader

_Key = tuple[str, str, str]


@dataclass(frozen=True, eq=False)
class _Ending:
    """How a stored trial ended, and what it ran under. Many rows share one of these."""

    status: Status
    disturbed: bool
    budget: Budget
    references: tuple[str, ...]
    kept_answer: bool

    def holds_with(self, calls: Calls) -> bool:
        """Whether these calls would give the same again, under the trial's own budget."""
        references = calls.problem.references
        if calls.keeps_answer and not self.kept_answer:
            return False
        if self.status.is_failure or (self.disturbed and self.status is Status.TIMEOUT):
            return False
        return self.references == tuple(call.id for call in references[: len(self.references)])


class _Stored(NamedTuple):
    """A stored trial, with what it used or needed of its budget."""

    number: int
    ending: _Ending
    steps: int
    peak_memory: int | None
    time_needed: float
    warm_up_needed: float

    def fits(self, budget: Budget) -> bool:
        """Whether each limit that differs from its own would have left the trial as it was."""
        own = self.ending.budget
        if self.ending.status is Status.UNSUPPORTED:
            return True
        fits_time = budget.time == own.time or self.time_needed <= budget.time
        fits_warm_up = self.warm_up_needed <= budget.time + budget.warmup
        was_cut_short = own.steps is not None and self.steps >= own.steps
        fits_steps = budget.steps == own.steps or (
            not was_cut_short and (budget.steps is None or self.steps <= budget.steps)
        )
        fits_memory = budget.memory in (own.memory, None) or (
            self.peak_memory is not None and self.peak_memory <= (budget.memory or 0)
        )
        return fits_time and fits_warm_up and fits_steps and fits_memory


def key_text(key: _Key) -> str:
    """Spell a configuration's key as the file does."""
    return " ".join(key)


def find_stored(connection: Connection, trials: list[Trial]) -> list[int | None]:
    """Give, for each trial, the number of the row that stands for it, or None if it must run."""
    indices: dict[Configuration, list[int]] = defaultdict(list)
    for index, trial in enumerate(trials):
        indices[trial.configuration].append(index)
    by_key: dict[_Key, list[Configuration]] = defaultdict(list)
    for configuration in indices:
        by_key[configuration.key].append(configuration)

    numbers: list[int | None] = [None] * len(trials)
    rows = _Rows(connection)
    for key, configurations in by_key.items():
        if not (by_seed := rows.by_seed(key)):
            continue
        # Where a sweep asks for one trial under several budgets, each gets a row of its own, and
        # has the first claim on the rows that ran under it.
        has_several_budgets = len({configuration.budget for configuration in configurations}) > 1
        for needs_own_budget in (True, False) if has_several_budgets else (False,):
            for own in (indices[configuration] for configuration in configurations):
                claimant = _Claimant(trials[own[0]], needs_own_budget)
                for index in own:
                    numbers[index] = numbers[index] or claimant.claim(by_seed[trials[index].seed])
    return numbers


class _Claimant:
    """Claims rows for the seeds of one configuration, and judges each ending only once."""

    def __init__(self, example: Trial, needs_own_budget: bool) -> None:
        self._budget, self._calls = example.budget, example.calls
        self._needs_own_budget = needs_own_budget
        self._judged: dict[_Ending, tuple[bool, bool]] = {}

    def claim(self, newest_first: list[_Stored]) -> int | None:
        """Take the newest row that can stand for a seed's trial out of that seed's list."""
        for row in newest_first:
            holds, has_own_budget = self._judged.get(row.ending) or self._judge(row.ending)
            if holds and (
                has_own_budget or (not self._needs_own_budget and row.fits(self._budget))
            ):
                newest_first.remove(row)
                return row.number
            if has_own_budget and row.ending.status.is_failure:
                return None  # An older success must not hide it.
        return None

    def _judge(self, ending: _Ending) -> tuple[bool, bool]:
        self._judged[ending] = ending.holds_with(self._calls), ending.budget == self._budget
        return self._judged[ending]


class _Rows:
    """Reads what reuse needs to know about stored trials."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._parts = connection, PartReader(connection)
        self._ending = cache(self._read_ending)

    def by_seed(self, key: _Key) -> dict[int, list[_Stored]]:
        """List the rows of each seed that have this key, the newest first."""
        rows = self._connection.execute(
            "SELECT seed, trials.id, status, disturbed, conditions, provenance,"
            " trials.id IN (SELECT trial FROM answers),"
            " steps, peak_memory, time_needed, warm_up_needed"
            " FROM configurations JOIN trials ON configuration = configurations.id"
            " WHERE key = ?",
            (key_text(key),),
        )
        found: dict[int, list[_Stored]] = defaultdict(list)
        for row in rows:
            found[row[0]].append(_Stored(row[1], self._ending(*row[2:7]), *row[7:]))
        for own in found.values():
            own.sort(reverse=True)
        return found

    def _read_ending(
        self, status: str, disturbed: int, conditions: int, origin: int, kept_answer: int
    ) -> _Ending:
        budget = self._parts.get(Conditions, conditions).budget
        references = self._parts.get(Provenance, origin).references
        return _Ending(Status(status), bool(disturbed), budget, references, bool(kept_answer))
