"""Decide which planned trials have a stored row that can stand for them."""

from collections import defaultdict
from collections.abc import Iterator
from sqlite3 import Connection
from typing import NamedTuple

from msbench.model.configuration import Budget, Conditions
from msbench.model.record import Provenance
from msbench.model.status import Status
from msbench.model.trial import Trial
from msbench.store.parts import PartReader


class Stored(NamedTuple):
    """What reuse needs to know about a stored trial."""

    number: int
    status: Status
    #: The budget that it ran under, and what it used or needed of it.
    budget: Budget
    steps: int
    peak_memory: int | None
    time_needed: float
    warm_up_needed: float
    disturbed: bool
    references: tuple[str, ...]

    def can_stand_for(self, trial: Trial) -> bool:
        """Whether running this trial, which has the same key and seed, would end the same way."""
        if self.status.is_failure or (self.disturbed and self.status is Status.TIMEOUT):
            return False
        tried = trial.calls.problem.references[: len(self.references)]
        return self.references == tuple(call.id for call in tried) and self.fits(trial.budget)

    def fits(self, budget: Budget) -> bool:
        """Whether each limit that differs from its own would have left the trial as it was."""
        own = self.budget
        if budget == own or self.status is Status.UNSUPPORTED:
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


def key_text(key: tuple[str, str, str]) -> str:
    """Spell a configuration's key as the file does."""
    return " ".join(key)


def find_stored(connection: Connection, trials: list[Trial]) -> dict[int, int]:
    """Map the index of each trial that need not run to the number of the row that stands for it."""
    numbers: dict[int, int] = {}
    by_key: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    for index, trial in enumerate(trials):
        by_key[trial.configuration.key].append(index)
    parts = PartReader(connection)
    for key, indices in by_key.items():
        if not (candidates := _stored_by_seed(connection, parts, key)):
            continue
        # Where a sweep asks for one trial under several budgets, each gets a row of its own, and
        # has the first claim on the rows that ran under it.
        has_several_budgets = len({trials[index].budget for index in indices}) > 1
        for needs_own_budget in (True, False) if has_several_budgets else (False,):
            for index in indices:
                trial = trials[index]
                if index not in numbers and (
                    number := _claim(candidates[trial.seed], trial, needs_own_budget)
                ):
                    numbers[index] = number
    return numbers


def _claim(newest_first: list[Stored], trial: Trial, needs_own_budget: bool) -> int | None:
    """Take the newest row that can stand for a trial out of the list."""
    for row in newest_first:
        has_own_budget = row.budget == trial.budget
        if (has_own_budget or not needs_own_budget) and row.can_stand_for(trial):
            newest_first.remove(row)
            return row.number
        if has_own_budget and row.status.is_failure:  # An older success must not hide it.
            return None
    return None


def _stored_by_seed(
    connection: Connection, parts: PartReader, key: tuple[str, str, str]
) -> dict[int, list[Stored]]:
    found: dict[int, list[Stored]] = defaultdict(list)
    for seed, row in _stored(connection, parts, key):
        found[seed].append(row)
    return found


def _stored(
    connection: Connection, parts: PartReader, key: tuple[str, str, str]
) -> Iterator[tuple[int, Stored]]:
    rows = connection.execute(
        "SELECT seed, trials.id, status, conditions, provenance,"
        " steps, peak_memory, time_needed, warm_up_needed, disturbed"
        " FROM configurations JOIN trials ON configuration = configurations.id"
        " WHERE key = ? ORDER BY trials.id DESC",
        (key_text(key),),
    )
    for seed, number, status, conditions, provenance, steps, peak, time, warm_up, disturbed in rows:
        budget = parts.get(Conditions, conditions).budget
        references = parts.get(Provenance, provenance).references
        spent = steps, peak, time, warm_up
        yield seed, Stored(number, Status(status), budget, *spent, bool(disturbed), references)
