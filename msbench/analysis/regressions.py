"""Compare two sweeps, trial by trial, for `msbench compare`."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from msbench.analysis.ranking import rule_of
from msbench.errors import InputError
from msbench.store.results import Row

Kind = Literal[
    "slower",
    "faster",
    "more steps",
    "fewer steps",
    "worse",
    "better",
    "no longer solved",
    "now solved",
]
REGRESSIONS = ("slower", "more steps", "worse", "no longer solved")
_WORDS: dict[str, tuple[Kind, Kind]] = {
    "time": ("slower", "faster"),
    "steps": ("more steps", "fewer steps"),
}
_TRIM = 0.2


@dataclass(frozen=True)
class Change:
    label: str
    kind: Kind
    detail: str


@dataclass(frozen=True)
class Comparison:
    changes: list[Change]
    compared: int
    #: What could not be compared, and why.
    remarks: list[str]


@dataclass(frozen=True)
class _Test:
    label: str
    column: str
    log_ratio: float
    p: float
    seeds: int
    least_effect: float


def compare(old: list[Row], new: list[Row], least_effect: float, alpha: float) -> Comparison:
    """Paired tests, corrected by Holm's method. A change must also exceed `least_effect`."""
    before, after = _by_label(old), _by_label(new)
    pairs = {
        label: [(before[label][seed], rows[seed]) for seed in rows.keys() & before[label].keys()]
        for label, rows in sorted(after.items())
        if label in before and rows.keys() & before[label].keys()
    }
    if not pairs:
        raise InputError("the two folders have no configuration and seed in common.")
    changes = [change for label, both in pairs.items() for change in _endings(label, both)]
    tests = [test for label, both in pairs.items() for test in _tests(label, both, least_effect)]
    for test in _significant(tests, alpha):
        if abs(test.log_ratio) > math.log1p(test.least_effect):
            kind = _WORDS.get(test.column, ("worse", "better"))[test.log_ratio < 0]
            detail = f"{test.column} × {math.exp(test.log_ratio):.2f} over {test.seeds} seeds"
            changes.append(Change(test.label, kind, detail))

    counts = {
        "are only in OLD": len(before.keys() - pairs.keys()),
        "are only in NEW": len(after.keys() - pairs.keys()),
        "ran on different CPU models, so their times were not compared": sum(
            any(a["cpu"] != b["cpu"] for a, b in both) for both in pairs.values()
        ),
        "have under three seeds, too few to compare times or scores": sum(
            len(b) < 3 for b in pairs.values()
        ),
    }
    remarks = [
        f"{number} of the configurations {what}" for what, number in counts.items() if number
    ]
    return Comparison(changes, len(pairs), remarks)


def _by_label(rows: list[Row]) -> dict[str, dict[int, Row]]:
    grouped: dict[str, dict[int, Row]] = defaultdict(dict)
    for row in rows:
        grouped[row["label"]][row["seed"]] = row
    return grouped


def _succeeded(row: Row) -> bool:
    if row["rank"] == "recovery":
        return row["status"] in ("solved", "finished") and bool(row.get("support_recovered"))
    return row["status"] in (
        ("solved",) if row["rank"] in ("time", "near_best") else ("solved", "finished")
    )


def _endings(label: str, pairs: list[tuple[Row, Row]]) -> list[Change]:
    def lost(first: Row, second: Row) -> bool:
        # A trial that only just made its time limit may miss it by chance.
        close_call = (
            second["status"] == "timeout" and (first["time"] or 0) > second["stop.time"] / 1.5
        )
        return _succeeded(first) and not _succeeded(second) and not close_call

    now = sorted(b["status"] for a, b in pairs if lost(a, b))
    gained = sum(lost(b, a) for a, b in pairs)
    changes = [
        Change(
            label,
            "no longer solved",
            f"{len(now)} of {len(pairs)} seeds: {', '.join(dict.fromkeys(now))}",
        ),
        Change(label, "now solved", f"{gained} of {len(pairs)} seeds"),
    ]
    return [change for change, count in zip(changes, (len(now), gained), strict=True) if count]


def _tests(label: str, pairs: list[tuple[Row, Row]], least_effect: float) -> list[_Test]:
    rule = rule_of(pairs[0][1])
    # A timeout still shows that the trial took at least that long.
    usable = [
        p
        for p in pairs
        if any(map(_succeeded, p)) and all(_succeeded(r) or r["status"] == "timeout" for r in p)
    ]
    columns = {"steps": least_effect} if rule.timed else {}
    if len(usable) >= 3:  # One or two seeds can show a changed count, but no noisy number.
        if rule.name == "near_best":
            columns["objective"] = pairs[0][1]["margin"]
        elif not rule.timed:
            columns[rule.name] = least_effect
        if all(a["cpu"] == b["cpu"] for a, b in usable):
            columns["time"] = least_effect
    tests = []
    for column, least in columns.items():
        values = [(a.get(column) or 0, b.get(column) or 0) for a, b in usable]
        if logs := [math.log(b / a) for a, b in values if a > 0 and b > 0]:
            tests.append(_Test(label, column, *_trimmed_test(logs), len(logs), least))
    return tests


def _trimmed_test(logs: list[float]) -> tuple[float, float]:
    """The 20% trimmed mean, which a disturbed trial or two cannot move, and the p-value of
    Tukey and McLaughlin's test. That is one-sided, since only a regression raises an alarm."""
    x, cut = np.sort(logs), int(_TRIM * len(logs))
    kept = x[cut : len(x) - cut]
    mean, winsorised = float(kept.mean()), np.clip(x, kept[0], kept[-1])
    if np.ptp(kept) == 0:  # Counts that repeat exactly.
        return mean, float(mean == 0)
    error = math.sqrt(len(x) * winsorised.var() / (len(kept) * (len(kept) - 1)))
    return mean, float(scipy.special.stdtr(len(kept) - 1, -abs(mean) / error))


def _significant(tests: list[_Test], alpha: float) -> list[_Test]:
    # Numbers that did not move at all are no test, and would only dilute the others.
    ordered = sorted((test for test in tests if test.log_ratio), key=lambda test: test.p)
    passed = (test.p <= alpha / (len(ordered) - rank) for rank, test in enumerate(ordered))
    return ordered[: [*passed, False].index(False)]
