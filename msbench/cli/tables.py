"""The tables and the messages that end a run."""

import math
from collections import defaultdict

from rich import box
from rich.table import Column
from rich.table import Table as RichTable
from rich.text import Text

from msbench.analysis import numbers
from msbench.analysis.tables import Table
from msbench.cli import terminal
from msbench.model.record import TrialRecord
from msbench.model.status import Status
from msbench.reporting import cells

_MAX_TABLES, _MAX_MESSAGES = 40, 10


def print_tables(tables: list[Table]) -> None:
    width = max((len(row.name) for table in tables for row in table.rows), default=0)
    console = terminal.console()
    for table in tables[:_MAX_TABLES]:
        caption = f" ({text})" if (text := cells.table_caption(table)) else ""
        console.print(Text.assemble((f"\n{table.title}", "bold"), (caption, "dim")), soft_wrap=True)
        console.print(_drawn(table, min(width, 40)))
    if len(tables) > _MAX_TABLES:
        terminal.say(f"\n... and {len(tables) - _MAX_TABLES:,} more problems, in the export.")


def _drawn(table: Table, width: int) -> RichTable:
    solver, *measures, _ = cells.table_header(table)
    drawn = RichTable(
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
    for row in table.rows:
        is_best = row is table.rows[0] and math.isfinite(row.median)
        drawn.add_row(*map(Text, cells.table_row(table, row)), style="green" if is_best else None)
    return drawn


def print_messages(trials: list[TrialRecord]) -> None:
    """Print each distinct message once, with the number of trials that had it."""
    if disturbed := sum(trial.disturbed for trial in trials):
        text = f"The machine took time from {numbers.count(disturbed, 'trial')}"
        terminal.say(f"\n{text} (column `disturbed`). Is it busy? rerun=true runs again.", "yellow")
    messages: dict[str, list[TrialRecord]] = defaultdict(list)
    for trial in trials:
        if trial.message:
            cause = trial.message.splitlines()[0]
            messages[f"{trial.solver} on {trial.problem}, {trial.status}: {cause}"].append(trial)
    if messages:
        terminal.say("")
    # Failures come first, so that a long list never hides one behind a mere `unsupported`.
    ordered = sorted(messages.items(), key=lambda item: item[1][0].status is Status.UNSUPPORTED)
    for message, own in ordered[:_MAX_MESSAGES]:
        tally = f"{numbers.count(len(own), 'trial')}, as in number {own[0].number}"
        terminal.say(f"{message} ({tally})", "yellow")
    if len(messages) > _MAX_MESSAGES:
        terminal.say(f"... and {len(messages) - _MAX_MESSAGES} more messages, in the export.")
