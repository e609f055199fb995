"""A live bar on a terminal, and plain lines elsewhere."""

from datetime import timedelta
from time import monotonic
from typing import Self

from rich import progress as bars

from msbench.analysis import numbers
from msbench.cli import terminal
from msbench.store.sweeps import Progress


def describe(progress: Progress, running: bool = True) -> str:
    """Write the trials done, their statuses, and the time left or what the sweep waits for."""
    counts = ", ".join(f"{number:,} {status}" for status, number in progress.statuses.most_common())
    left = round(progress.seconds_left or 0)
    outlook = progress.waiting or (f"about {timedelta(seconds=left)} left" if left else "")
    if not counts and not outlook:
        outlook = "starting"
    parts = [f"{progress.done:,}/{progress.to_run:,}", counts, outlook if running else ""]
    return "  ".join(part for part in parts if part)


class Display:
    """Shows a sweep's progress."""

    def __init__(self) -> None:
        self._console = terminal.console(stderr=True)
        self._bar = bars.Progress(
            bars.TimeElapsedColumn(),
            bars.BarColumn(bar_width=24),
            bars.TextColumn("{task.description}", markup=False),
            console=self._console,
            refresh_per_second=2,  # The bar shares a core with a timed solver.
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("")
        self._read = 0
        self._began: float | None = None
        self._last_line, self._last_wait = monotonic(), ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def notice(self, text: str) -> None:
        self._console.print(f"warning: {text}", style="yellow", soft_wrap=True)

    def __call__(self, progress: Progress) -> None:
        now, text = monotonic(), describe(progress)
        if self._began is None:
            self._began = now
            planned = numbers.count(progress.to_run + progress.stored, "trial")
            self._console.print(
                f"{planned}: {progress.stored:,} already stored, {progress.to_run:,} to run."
            )
            if progress.to_run:
                self._bar.start()
        for description in progress.read[self._read :]:
            self._console.print(f"Read {description}", soft_wrap=True)
        self._read = len(progress.read)
        self._bar.update(
            self._task, total=progress.to_run, completed=progress.done, description=text
        )
        # Lines come every five seconds at first, and more seldom as the log grows.
        due = now > self._last_line + max(5, (now - self._began) / 20)
        news = progress.waiting not in ("", self._last_wait) or 0 < progress.done == progress.to_run
        if self._bar.disable and (due or news):
            self._console.print(text, soft_wrap=True)
            self._last_line, self._last_wait = now, progress.waiting
