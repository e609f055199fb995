"""The table that ends a run."""

import math
from collections import Counter

from rich import box
from rich.table import Column, Table
from rich.text import Text

from msbench.analysis.ranking import Rule
from msbench.analysis.summary import Contest, Standing
from msbench.cli import terminal
from msbench.store.results import Row

_MAX_CONTESTS, _MAX_MESSAGES = 40, 10


def print_summary(contests: list[Contest]) -> None:
    width = max(len(standing.solver) for contest in contests for standing in contest.standings)
    console = terminal.console()
    for contest in contests[:_MAX_CONTESTS]:
        caption = f" (ranked by {contest.rule.caption})" if contest.rule.caption else ""
        console.print(
            Text.assemble((f"\n{contest.title}", "bold"), (caption, "dim")), soft_wrap=True
        )
        console.print(_table(contest, min(width, 40)))
    if len(contests) > _MAX_CONTESTS:
        terminal.say(f"\n... and {len(contests) - _MAX_CONTESTS:,} more problems, in the export.")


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
    rule = contest.rule
    show = duration if rule.timed else lambda value: f"{value:.3g}"
    median = "median time" if rule.timed else "median"
    numbers = ((rule.success, 6), (median, 11), ("quartiles", 18), ("vs best", 7))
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
        scored, tried = math.isfinite(standing.median), len(standing.scores)
        ratio = contest.ratio(standing)
        table.add_row(
            Text(standing.solver),
            f"{standing.successes}/{tried}" if tried else "-",
            show(standing.median) if scored else "-",
            " to ".join(map(show, standing.spread)) if scored and tried > 1 else "-",
            f"{_digits(ratio)}x" if math.isfinite(ratio) else "-",
            _misses(standing, rule),
            style="green" if scored and standing is contest.standings[0] else None,
        )
    return table


def _misses(standing: Standing, rule: Rule) -> str:
    normal = ("solved",) if rule.name == "time" else ("solved", "finished")
    parts = [f"{n} {status}" for status, n in standing.statuses.items() if status not in normal]
    always = rule.shortfall != "error"
    if (always or not math.isfinite(standing.median)) and math.isfinite(standing.shortfall):
        digits = 6 if rule.shortfall == "objective" else 2
        parts.append(f"{rule.shortfall} {standing.shortfall:.{digits}g}")
    return ", ".join(parts)


def print_messages(rows: list[Row]) -> None:
    messages: Counter[str] = Counter()
    first: dict[str, int] = {}
    for row in rows:
        if row["message"]:
            cause = row["message"].splitlines()[0]
            message = f"{row['solver']} on {row['problem']}, {row['status']}: {cause}"
            messages[message] += 1
            first.setdefault(message, row["trial"])
    if disturbed := sum(row["disturbed"] for row in rows):
        text = f"{terminal.count(disturbed, 'trial')} took far more wall time than CPU time"
        terminal.say(f"\n{text} (column `disturbed`). Is the machine busy?", "yellow")
    if messages:
        terminal.say("")
    # Failures first, so that a long list never hides one behind a mere `unsupported`.
    ordered = sorted(messages.items(), key=lambda item: ", unsupported: " in item[0])
    for message, number in ordered[:_MAX_MESSAGES]:
        terminal.say(
            f"{message} ({terminal.count(number, 'trial')}, as in number {first[message]})",
            "yellow",
        )
    if len(messages) > _MAX_MESSAGES:
        terminal.say(f"... and {len(messages) - _MAX_MESSAGES} more messages, in the export.")
