"""The table that ends a run."""

import math
from collections import Counter

from rich import box
from rich.table import Column, Table
from rich.text import Text

from msbench.analysis import numbers
from msbench.analysis.summary import Contest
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


def _table(contest: Contest, width: int) -> Table:
    solver, *measures, _ = contest.header
    table = Table(
        Column(solver, min_width=width, overflow="fold"),
        *(
            Column(name, justify="right", min_width=size, no_wrap=True)
            for name, size in zip(measures, (6, 11, 18, 7), strict=True)
        ),
        Column("", overflow="fold"),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        header_style="dim",
        padding=(0, 0, 0, 1),
    )
    for standing in contest.standings:
        wins = standing is contest.standings[0] and math.isfinite(standing.median)
        table.add_row(*map(Text, contest.cells(standing)), style="green" if wins else None)
    return table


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
        text = f"{numbers.count(disturbed, 'trial')} took far more wall time than CPU time"
        terminal.say(f"\n{text} (column `disturbed`). Is the machine busy?", "yellow")
    if messages:
        terminal.say("")
    # Failures first, so that a long list never hides one behind a mere `unsupported`.
    ordered = sorted(messages.items(), key=lambda item: ", unsupported: " in item[0])
    for message, number in ordered[:_MAX_MESSAGES]:
        terminal.say(
            f"{message} ({numbers.count(number, 'trial')}, as in number {first[message]})",
            "yellow",
        )
    if len(messages) > _MAX_MESSAGES:
        terminal.say(f"... and {len(messages) - _MAX_MESSAGES} more messages, in the export.")
