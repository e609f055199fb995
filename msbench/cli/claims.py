"""The tables of a study's claims and of estimated rates."""

from rich import box
from rich.table import Column, Table
from rich.text import Text

from msbench.analysis import numbers
from msbench.cli import terminal
from msbench.model.study import ClaimRecord

_STYLES = {
    "holds": "green",
    "undecided": "cyan",
    "FAILS": "bold red",
    "does not reproduce": "yellow",
    "not run": "dim",
    "reported": "dim",
}


def print_claims(claims: list[ClaimRecord]) -> None:
    table = Table(
        Column("claim", ratio=1),
        "published",
        Column("measured [interval]"),
        "accepted",
        "verdict",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        header_style="dim",
    )
    for claim in claims:
        table.add_row(
            Text(claim.text),
            Text(claim.published or "-"),
            numbers.measured(claim),
            numbers.accepted(claim),
            Text(claim.verdict, _STYLES[claim.verdict]),
        )
    terminal.say("")
    terminal.console().print(table)
    counts = numbers.verdict_counts(claims)
    terminal.say(f"\n{numbers.count(len(claims), 'claim')} ({counts})", "bold")


def print_rates(rates: list[ClaimRecord]) -> None:
    table = Table(
        "log-log slope of", "slope [95%]", box=box.SIMPLE_HEAD, show_edge=False, header_style="dim"
    )
    for rate in rates:
        table.add_row(Text(rate.text), numbers.measured(rate))
    terminal.say("")
    terminal.console().print(table)
