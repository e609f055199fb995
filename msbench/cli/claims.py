"""The tables of a study's claims and of estimated rates."""

import math
from collections import Counter
from typing import Any

from rich import box
from rich.table import Column, Table
from rich.text import Text

from msbench.cli import terminal

_STYLES = {
    "holds": "green",
    "FAILS": "bold red",
    "does not reproduce": "yellow",
    "not run": "dim",
    "reported": "dim",
}


def print_claims(claims: list[dict[str, Any]]) -> None:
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
            Text(claim["text"]),
            Text(claim["published"] or "-"),
            _measured(claim),
            _accepted(claim["low"], claim["high"]),
            Text(claim["verdict"], _STYLES[claim["verdict"]]),
        )
    terminal.say("")
    terminal.console().print(table)
    verdicts = Counter(claim["verdict"] for claim in claims)
    counts = ", ".join(f"{verdict}: {number}" for verdict, number in verdicts.items())
    terminal.say(f"\n{terminal.count(len(claims), 'claim')} ({counts})", "bold")


def print_rates(rates: list[dict[str, Any]]) -> None:
    table = Table(
        "log-log slope of", "slope [95%]", box=box.SIMPLE_HEAD, show_edge=False, header_style="dim"
    )
    for rate in rates:
        table.add_row(Text(rate["text"]), _measured(rate))
    terminal.say("")
    terminal.console().print(table)


def _measured(claim: dict[str, Any]) -> Text:
    low, high = claim["interval"]
    interval = "" if math.isnan(low) else f" [{_number(low)}, {_number(high)}]"
    return Text(_number(claim["measured"]) + interval)


def _accepted(low: float, high: float) -> str:
    if low == -math.inf and high == math.inf:
        return "-"
    if low == high:
        return _number(low)
    if math.isfinite(low) and math.isfinite(high):
        return f"{_number(low)} to {_number(high)}"
    return f"≥ {_number(low)}" if math.isfinite(low) else f"≤ {_number(high)}"


def _number(value: float) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"
