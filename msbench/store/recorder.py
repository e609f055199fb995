"""Store a sweep's progress and trials, though other programs may lock the results for a while."""

from collections.abc import Callable
from time import monotonic, sleep

from msbench.model.configuration import Configuration
from msbench.model.study import StudyRecord
from msbench.model.trial import Trial
from msbench.schedule.updates import Finished
from msbench.store.backlog import Backlog
from msbench.store.database import FILE_NAME, Locked
from msbench.store.sweeps import Progress
from msbench.store.writer import Writer

#: With nothing new to store, the sweep's state is still written this often, for `msbench status`.
_HEARTBEAT_SECONDS = 30
_RETRY_SECONDS = 1.0
#: The user is told of a wait that lasts this long.
_SILENT_SECONDS = 2.0


class Recorder:
    """Puts each finished trial on disk at once: in the results, or else in their backlog."""

    def __init__(
        self, writer: Writer, backlog: Backlog, progress: Progress, warn: Callable[[str], None]
    ) -> None:
        self._writer, self._backlog, self._progress, self._warn = writer, backlog, progress, warn
        self._written_state, self._written_at = (progress.slots, progress.waiting), monotonic()
        self._next_try = 0.0

    def begin(self, reused: list[tuple[Trial, int]], claimed: list[Finished]) -> None:
        """Record the sweep, with the rows that it reuses and what it claims from the backlog."""
        self._when_unlocked(lambda: self._writer.begin(reused, self._progress))
        if claimed:
            self._when_unlocked(lambda: self._writer.add(claimed, self._progress))
        self._backlog.clear()

    def add(self, finished: list[Finished]) -> None:
        """Store these trials without waiting for a lock, and the progress if it is news."""
        state = self._progress.slots, self._progress.waiting
        is_due = state != self._written_state or monotonic() > self._written_at + _HEARTBEAT_SECONDS
        if (finished or is_due or self._backlog.waiting) and monotonic() > self._next_try:
            try:
                self._write(finished)
            except Locked:
                self._next_try = monotonic() + _RETRY_SECONDS
            else:
                self._written_state, self._written_at = state, monotonic()
                return
        if finished:
            self._backlog.add(finished)

    def finish(self) -> None:
        """Wait until the backlog is in the results."""
        if self._backlog.waiting:
            self._when_unlocked(lambda: self._write([]))

    def add_study(self, study: StudyRecord) -> None:
        self._when_unlocked(lambda: self._writer.add_study(study))

    def withdraw_ranking(self, trials: dict[int, Configuration]) -> None:
        self._when_unlocked(lambda: self._writer.withdraw_ranking(trials))

    def _write(self, finished: list[Finished]) -> None:
        self._writer.add([*self._backlog.waiting, *finished], self._progress)
        if self._backlog.waiting:
            self._backlog.clear()

    def _when_unlocked(self, write: Callable[[], None]) -> None:
        warn_at: float | None = monotonic() + _SILENT_SECONDS
        while True:
            try:
                return write()
            except Locked:
                if warn_at and monotonic() > warn_at:
                    self._warn(f"waiting for another program to release its lock on {FILE_NAME}")
                    warn_at = None
                sleep(0.1)
