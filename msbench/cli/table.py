"""The table that ends a run."""

import math
from collections import Counter

from rich import box
from rich.table import Column, Table
from rich.text import Text

from msbench.analysis.summary import Contest, Standing, summarise
from msbench.cli import terminal
from msbench.store.results import Row

_MAX_CONTESTS, _MAX_MESSAGES = 40, 10


def print_summary(rows: list[Row]) -> None:
    contests = summarise(rows)
    width = max(len(standing.solver) for contest in contests for standing in contest.standings)
    console = terminal.console()
    for contest in contests[:_MAX_CONTESTS]:
        terminal.say(f"\n{contest.title}", "bold")
        console.print(_table(contest, min(width, 40)))
    if len(contests) > _MAX_CONTESTS:
        terminal.say(f"\n... and {len(contests) - _MAX_CONTESTS:,} more problems, in the export.")
    _print_messages(rows)


def duration(seconds: float) -> str:
    """Three digits and a unit."""
    if not math.isfinite(seconds):
        return "miss"
    units = (("s", 1), ("ms", 1e-3), ("µs", 1e-6))
    unit, size = next(((u, s) for u, s in units if seconds >= 0.9995 * s), units[-1])
    return f"{_digits(seconds / size)} {unit}"


def _digits(value: float) -> str:
    return f"{value:,.{2 if value < 9.995 else 1 if value < 99.95 else 0}f}"


def _table(contest: Contest, width: int) -> Table:
    numbers = (("solved", 6), ("median time", 11), ("quartiles", 18), ("vs best", 7))
    table = Table(
        Column("solver", min_width=width, overflow="fold"),
        *(Column(name, justify="right", min_width=size, no_wrap=True) for name, size in numbers),
        Column("", overflow="fold"),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        header_style="dim",
        padding=(0, 0, 0, 1),
    )
    for standing in contest.standings:
        timed = math.isfinite(standing.median)
        low, high = standing.spread if timed else (0, 0)
        table.add_row(
            Text(standing.solver),
            f"{standing.statuses['solved']}/{len(standing.times)}" if standing.times else "-",
            duration(standing.median) if timed else "-",
            f"{duration(low)} to {duration(high)}" if timed and len(standing.times) > 1 else "-",
            f"{_digits(contest.ratio(standing))}x" if timed else "-",
            _misses(standing),
            style="green" if timed and standing is contest.standings[0] else None,
        )
    return table


def _misses(standing: Standing) -> str:
    parts = [f"{n} {status}" for status, n in standing.statuses.items() if status != "solved"]
    if not math.isfinite(standing.median) and math.isfinite(standing.median_error):
        parts.append(f"error {standing.median_error:.1e}")
    return ", ".join(parts)


def _print_messages(rows: list[Row]) -> None:
    messages = Counter(
        f"{row['solver']} on {row['problem']}, {row['status']}: {row['message'].splitlines()[0]}"
        for row in rows
        if row["message"]
    )
    if messages:
        terminal.say("")
    # Failures first, so that a long list never hides one behind a mere `unsupported`.
    ordered = sorted(messages.items(), key=lambda item: ", unsupported: " in item[0])
    for message, number in ordered[:_MAX_MESSAGES]:
        terminal.say(f"{message} ({terminal.count(number, 'trial')})", "yellow")
    if len(messages) > _MAX_MESSAGES:
        terminal.say(f"... and {len(messages) - _MAX_MESSAGES} more messages, in the export.")
