"""`msbench compare`."""

from msbench.analysis import numbers
from msbench.analysis.lookup import Rankings
from msbench.analysis.regressions import compare
from msbench.cli import terminal
from msbench.store.results import Results


def report_changes(old: Results, new: Results, least_effect: float, alpha: float) -> int:
    """Print the changes, and return the exit status."""
    found = compare(old.records, new.records, Rankings(new.registry), least_effect, alpha)
    for change in sorted(found.changes, key=lambda change: not change.is_regression):
        style = "red" if change.is_regression else "green"
        terminal.say(f"{change.kind:<17}{change.label}  ({change.detail})", style)
    for remark in found.remarks:
        terminal.say(f"note: {remark}", "yellow")
    regressions = sum(change.is_regression for change in found.changes)
    compared = numbers.count(found.compared, "configuration")
    terminal.say(f"{compared} compared: {numbers.count(regressions, 'regression')}.", "bold")
    return 1 if regressions else 0
