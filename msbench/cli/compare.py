"""`msbench compare`."""

from pathlib import Path

from msbench.analysis import numbers
from msbench.analysis.regressions import REGRESSIONS, compare
from msbench.cli import terminal
from msbench.store.results import Results


def report_changes(old: Path, new: Path, least_effect: float, alpha: float) -> int:
    """Print the changes, and return the exit status."""
    found = compare(Results.open(old).rows(), Results.open(new).rows(), least_effect, alpha)
    regressions = [change for change in found.changes if change.kind in REGRESSIONS]
    for change in sorted(found.changes, key=lambda change: change.kind not in REGRESSIONS):
        style = "red" if change.kind in REGRESSIONS else "green"
        terminal.say(f"{change.kind:<17}{change.label}  ({change.detail})", style)
    for remark in found.remarks:
        terminal.say(f"note: {remark}", "yellow")
    compared = numbers.count(found.compared, "configuration")
    terminal.say(f"{compared} compared: {numbers.count(len(regressions), 'regression')}.", "bold")
    return int(bool(regressions))
