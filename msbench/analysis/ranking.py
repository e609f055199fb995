"""What each trial scores under the rule that ranks its problem's solvers. Less is better."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from msbench.store.results import Row

_NORMAL_ENDINGS = ("solved", "finished")
Traces = Callable[[list[int]], dict[int, list[Row]]]


@dataclass(frozen=True)
class Rule:
    """A ranking, with the words for it."""

    name: str
    #: What a trial with a finite score has done.
    success: str
    caption: str
    timed: bool = True
    #: The column that shows how far a solver that misses is from success.
    shortfall: str = "error"


def rule_of(row: Row) -> Rule:
    match name := row["rank"]:
        case "time":
            return Rule(name, "solved", "")
        case "near_best":
            caption = f"time to within {100 * row['margin']:g}% of the best objective found"
            return Rule(name, "near best", caption, shortfall="objective")
        case "recovery":
            return Rule(name, "exact", "exact support, then time", shortfall="distance")
    return Rule(name, "ended", f"{name} at the end", timed=False)


def scores(rows: list[Row], traces: Traces) -> list[float]:
    """Those of the trials of one problem. A miss or a failure is infinite."""
    rule = rule_of(rows[0])
    if rule.name == "near_best":
        return _times_to_best(rows, traces([row["trial"] for row in rows]))
    return [_score(row, rule) for row in rows]


def _score(row: Row, rule: Rule) -> float:
    if rule.name == "time":
        return row["time"] if row["status"] == "solved" else math.inf
    if rule.name == "recovery":
        ended = row["status"] in _NORMAL_ENDINGS
        return row["time"] if ended and row.get("support_recovered") else math.inf
    # Here the time limit is a budget like any other.
    value = row.get(rule.name) if row["status"] in (*_NORMAL_ENDINGS, "timeout") else None
    return math.inf if value is None else value


def _times_to_best(rows: list[Row], traces: dict[int, list[Row]]) -> list[float]:
    """Time to the target alone would let the nearest poor stationary point win."""
    best: dict[int, float] = defaultdict(lambda: math.inf)
    for row in rows:
        for point in traces[row["trial"]]:
            best[row["seed"]] = min(best[row["seed"]], point["objective"])

    def time(row: Row) -> float:
        if row["status"] not in (*_NORMAL_ENDINGS, "timeout"):
            return math.inf
        level = best[row["seed"]] + row["margin"] * abs(best[row["seed"]])
        near = (p["time"] for p in traces[row["trial"]] if p["objective"] <= level)
        return min((t for t in near if t <= row["stop.time"]), default=math.inf)

    return [time(row) for row in rows]
