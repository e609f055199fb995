"""The text in the cells of tables, which is the same in the terminal, the report and papers."""

import math
from collections import Counter

from msbench.analysis import numbers
from msbench.analysis.summaries import Entry, Summary
from msbench.analysis.tables import Row, Table
from msbench.model.status import Status
from msbench.reporting.headlines import has_several_seeds, interval

Cells = tuple[str, ...]
SUMMARY_HEADER = (
    "Problems",
    "Solver",
    "Ratio",
    "95% interval",
    "Succeeded",
    "Settings",
    "Standing",
)


def table_header(table: Table) -> Cells:
    median = "median time" if table.ranking.is_timed else "median"
    return "solver", table.ranking.success, median, "quartiles", "vs best", ""


def table_caption(table: Table) -> str:
    """Say what ranks a table, and whether its seeds are only repeats."""
    notes = [f"ranked by {table.ranking.caption}"] if table.ranking.caption else []
    if not table.is_seeded and any(len(row.scores) > 1 for row in table.rows):
        notes.append("the seeds repeat one instance")
    return "; ".join(notes)


def table_row(table: Table, row: Row) -> Cells:
    show = numbers.duration if table.ranking.is_timed else numbers.number
    has_median, counted, ratio = math.isfinite(row.median), len(row.scores), table.ratio(row)
    return (
        row.name,
        f"{row.successes}/{counted}" if counted else "-",
        show(row.median) if has_median else "-",
        " to ".join(map(show, row.quartiles)) if has_median and counted > 1 else "-",
        f"{numbers.digits(ratio)}x" if math.isfinite(ratio) else "-",
        _remarks(table, row),
    )


def summary_rows(summary: Summary) -> list[Cells]:
    """Give a row for each competitor, under `SUMMARY_HEADER`."""
    rows = [_summary_row(summary, entry) for entry in summary.entries]
    absent = summary.absent.items()
    return rows + [(summary.title, name, "-", "-", "-", "-", reason) for name, reason in absent]


def _remarks(table: Table, row: Row) -> str:
    """Tally the trials that missed, were left out or were disturbed, and say how far off."""
    ranking = table.ranking
    shows_finished = ranking.shortfall == "error"
    endings = Counter((trial.status, score == math.inf) for trial, score in row.scored.values())
    tally: Counter[str] = Counter()
    for (status, has_missed), number in endings.items():
        if not status.is_complete or (shows_finished and has_missed and status is Status.FINISHED):
            tally[str(status)] += number
    tally += row.excluded
    tally["disturbed"] = sum(trial.disturbed for trial in row.trials)
    remarks = [f"{number} {what}" for what, number in tally.items() if number]
    methods = Counter(trial.method for trial in row.trials if trial.method)
    if methods:
        remarks.append(f"by {' or '.join(method for method, _ in methods.most_common())}")
    is_worth_showing = ranking.shortfall != "error" or not math.isfinite(row.median)
    if is_worth_showing and math.isfinite(row.shortfall):
        precision = 6 if ranking.shortfall == "objective" else 2
        remarks.append(f"{ranking.shortfall} {row.shortfall:.{precision}g}")
    return ", ".join(remarks)


def _summary_row(summary: Summary, entry: Entry) -> Cells:
    is_leader = entry is summary.entries[0]
    ratio = numbers.digits(entry.ratio.value)
    if entry.is_lower_bound and math.isfinite(entry.ratio.value):
        ratio = f"≥ {ratio}"
    ends = "" if is_leader else interval(entry)
    if ends and not summary.is_seeded:
        ends += " (repeats)"
    tally = entry.excluded + Counter(disturbed=sum(trial.disturbed for trial, _ in entry.scored))
    succeeded = f"{entry.successes}/{len(entry.scored)}"
    if tally:
        succeeded += f" ({', '.join(f'{number} {what}' for what, number in tally.items())})"
    standing = _standing(entry, is_leader)
    return summary.title, entry.name, ratio, ends or "-", succeeded, str(entry.settings), standing


def _standing(entry: Entry, is_leader: bool) -> str:
    if not entry.successes:
        return "failed"
    if is_leader:
        return "best"
    if not has_several_seeds(entry) or math.isnan(entry.ratio.value):
        return ""
    return "behind" if entry.is_behind else "tie"
