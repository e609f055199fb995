"""A live bar on a terminal, and plain lines elsewhere."""

from collections import Counter
from datetime import timedelta
from time import monotonic
from typing import Self

from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from msbench.cli import terminal

_LINE_SECONDS = 5


class Display:
    """Shows the trials done, their statuses, and the time left."""

    def __init__(self) -> None:
        self._console = terminal.console(stderr=True)
        self._bar = Progress(
            TimeElapsedColumn(),
            BarColumn(bar_width=24),
            TextColumn("{task.description}", markup=False),
            console=self._console,
            refresh_per_second=2,  # The bar shares a core with a timed solver.
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("")
        self._started: float | None = None
        self._first = (0.0, 0)
        self._last_line = monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def __call__(self, total: int, stored: int, statuses: Counter[str]) -> None:
        now, done = monotonic(), statuses.total()
        if self._started is None:
            self._started = now
            planned = terminal.count(total + stored, "trial")
            self._console.print(f"{planned}: {stored:,} already stored, {total:,} to run.")
            if total:
                self._bar.start()
        counts = ", ".join(f"{number:,} {status}" for status, number in statuses.most_common())
        parts = [f"{done:,}/{total:,}", counts or "starting", self._time_left(now, done, total)]
        text = "  ".join(filter(None, parts))
        self._bar.update(self._task, total=total, completed=done, description=text)
        if self._bar.disable and done and (done == total or now > self._last_line + _LINE_SECONDS):
            self._console.print(text)
            self._last_line = now

    def _time_left(self, now: float, done: int, total: int) -> str:
        """From the pace since the first result, which leaves out start-up."""
        since, before = self._first
        if not before:
            self._first = now, done
        if not before or done in (before, total):
            return ""
        seconds = round((total - done) * (now - since) / (done - before))
        return f"about {timedelta(seconds=seconds)} left" if seconds else ""
