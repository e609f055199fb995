"""A league's result in words, and the summary table as text."""

import math
import re

from msbench.analysis.league import Entry, League
from msbench.analysis.numbers import digits

HEADER = ("Problems", "Solver", "Ratio", "95% interval", "Succeeded", "Settings", "Standing")
_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}",
    "≥": r"$\geq$", "\n": " ",
}  # fmt: skip


def headline(league: League) -> str:
    """Who wins, by how much, and how sure that is."""
    if all(entry.misses == entry.instances for entry in league.entries):
        return "No solver succeeded."
    leader, *others = league.entries
    rivals = [e for e in others if not math.isnan(e.ratio.value) and e.misses < e.instances]
    if not rivals:
        done = f"{leader.instances - leader.misses} of {leader.instances}"
        return f"{leader.solver} succeeded on {done} instances, and no other solver on any of them."
    second = rivals[0]
    lead = f"{'at least ' * _is_floor(second, leader)}{digits(second.ratio.value)}×"
    lead += " as fast as" if league.rule.timed else f" lower in {league.rule.name} than"
    if math.isnan(second.ratio.low):
        return f"{leader.solver} was {lead} {second.solver}, on one seed: too few to be sure."
    if tied := [entry.solver for entry in rivals if entry.tied]:
        return f"A tie: {leader.solver} cannot be told from {', '.join(tied)}."
    return f"{leader.solver} wins: {lead} {second.solver} (95% interval {_interval(second)})."


def table(league: League) -> list[tuple[str, ...]]:
    """A row for each solver, under `HEADER`."""
    rows: list[tuple[str, ...]] = []
    for entry in league.entries:
        leader = league.entries[0]
        certain = entry is not leader and not math.isnan(entry.ratio.low)
        standing = "best" if entry is leader else ("tie" if entry.tied else "behind") * certain
        ratio = "≥ " * _is_floor(entry, leader) + digits(entry.ratio.value)
        succeeded = f"{entry.instances - entry.misses}/{entry.instances}"
        succeeded += f" ({entry.unsupported} unsupported)" * bool(entry.unsupported)
        interval = _interval(entry) if certain else "-"
        shown = standing if entry.misses < entry.instances else "failed"
        rows.append(
            (league.title, entry.solver, ratio, interval, succeeded, str(entry.settings), shown)
        )
    return rows + [
        (league.title, name, "-", "-", "-", "-", "unsupported") for name in league.absent
    ]


def markdown(leagues: list[League]) -> str:
    def line(cells: tuple[str, ...]) -> str:
        escaped = (
            re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", " ".join(cell.split())) for cell in cells
        )
        return f"| {' | '.join(escaped)} |\n"

    body = "".join(line(row) for league in leagues for row in table(league))
    return line(HEADER) + "|:--|:--|--:|--:|--:|--:|:--|\n" + body


def latex(leagues: list[League]) -> str:
    def line(cells: tuple[str, ...]) -> str:
        return " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in cells) + " \\\\\n"

    body = "".join("\\midrule\n" + "".join(map(line, table(league))) for league in leagues)
    head = "% Needs \\usepackage{booktabs}.\n\\begin{tabular}{llrrrrl}\n\\toprule\n"
    return f"{head}{line(HEADER)}{body}\\bottomrule\n\\end{{tabular}}\n"


def _is_floor(entry: Entry, leader: Entry) -> bool:
    """A miss is counted at a limit that the true score would pass."""
    return entry.misses > 0 and not leader.misses


def _interval(entry: Entry) -> str:
    return f"{digits(entry.ratio.low)} to {digits(entry.ratio.high)}"
