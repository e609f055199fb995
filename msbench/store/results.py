"""`Results`: some of the trials of a folder, as records and as DataFrames."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msbench.bulk import collector_paused
from msbench.errors import InputError
from msbench.model import answers
from msbench.model.measurement import Trace
from msbench.model.record import Texts, TrialRecord
from msbench.model.status import Status
from msbench.model.study import StudyRecord
from msbench.plugins.registry import Registry
from msbench.store import database, frames
from msbench.store.reader import Reader

if TYPE_CHECKING:
    import numpy as np
    from pandas import DataFrame


@dataclass(frozen=True, repr=False)
class Results:
    """Some of the trials in a results folder. Each part is read when it is first needed."""

    out: Path
    #: The trials' numbers, in rising order.
    ids: tuple[int, ...]
    #: The number of the sweep that they are the result of, if they are one sweep's.
    sweep: int | None = None
    #: Where their rankings are looked up. None stands for the installed plugins.
    registry: Registry | None = None

    @classmethod
    def open(
        cls,
        out: Path,
        history: bool = False,
        statuses: Sequence[Status] = (),
        plugins: Sequence[Any] = (),
    ) -> "Results":
        """Take the newest trial of each configuration or, with `history`, every stored trial.

        With `statuses`, only the trials that ended so are taken. `plugins` has the files or classes
        of any rankings that are not installed.
        """
        query = "SELECT trial FROM latest WHERE (? OR NOT superseded)"
        if statuses:
            marks = ",".join("?" * len(statuses))
            query += f" AND (SELECT status FROM trials WHERE id = trial) IN ({marks})"
        with database.reading(out) as connection:
            rows = connection.execute(f"{query} ORDER BY trial", (history, *map(str, statuses)))
            numbers = tuple(number for (number,) in rows)
        return cls(out, numbers, registry=Registry.load(plugins) if plugins else None)

    def __repr__(self) -> str:
        return f"<Results: {len(self.ids)} trials in {self.out}; see .trials and .traces>"

    @cached_property
    def trials(self) -> "DataFrame":
        """A row for each trial."""
        return frames.of_trials(self.records, self.read_texts(self.records))

    @cached_property
    def traces(self) -> "DataFrame":
        """A row for each checkpoint, with its trial's configuration and status."""
        return frames.of_traces(self.trials, self.read_traces(self.records))

    @cached_property
    def claims(self) -> "DataFrame":
        """A row for each claim of the studies that were run on these trials."""
        import pandas as pd

        return pd.DataFrame(
            {"study": study.name} | asdict(claim) | {"interval": list(claim.interval)}
            for study in self.studies
            for claim in study.claims
        )

    @cached_property
    def records(self) -> list[TrialRecord]:
        with database.reading(self.out) as connection, collector_paused():
            return list(Reader(connection).records(self.ids, self.sweep))

    @cached_property
    def studies(self) -> list[StudyRecord]:
        """The studies whose trials are all among these."""
        with database.reading(self.out) as connection:
            return Reader(connection).studies(self.ids)

    def answer(self, trial: Any) -> "np.ndarray":
        """Give the answer that a trial's scores are of, if it ran under `save_answers=true`.

        `trial` is its number, which is in the column `trial`, or its row or its record.
        """
        number = trial.number if isinstance(trial, TrialRecord) else getattr(trial, "trial", trial)
        if not isinstance(number, Integral) or int(number) not in self.ids:
            raise InputError(f"{number!r} is not the number of a trial in these results.")
        with database.reading(self.out) as connection:
            found = list(Reader(connection).answers([int(number)]).values())
        if not found:
            raise InputError(f"trial {number} kept no answer. Run it with save_answers=true.")
        if found[0] is None:
            raise InputError(f"trial {number} ended without an answer. Its message says why.")
        return answers.unpacked(found[0])

    def read_traces(self, trials: Sequence[TrialRecord]) -> dict[int, Trace]:
        """Read the checkpoints of some trials, by the trials' numbers."""
        with database.reading(self.out) as connection:
            return Reader(connection).traces([trial.number for trial in trials])

    def read_texts(self, trials: Sequence[TrialRecord]) -> dict[int, Texts]:
        """Read the traceback and the output of some trials, by the trials' numbers."""
        with database.reading(self.out) as connection:
            return Reader(connection).texts([trial.number for trial in trials])
