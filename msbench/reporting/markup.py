"""Tables as Markdown and as LaTeX, in which users' text stays text."""

import re
from collections.abc import Iterable

from msbench.analysis.summaries import Summary
from msbench.reporting.cells import SUMMARY_HEADER, Cells, summary_rows

_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}",
    "≥": r"$\geq$", "\n": " ",
}  # fmt: skip


def markdown(summaries: list[Summary]) -> str:
    rows = [row for summary in summaries for row in summary_rows(summary)]
    return markdown_table(SUMMARY_HEADER, "llrrrrl", rows)


def markdown_table(header: Cells, alignment: str, rows: Iterable[Cells]) -> str:
    """Write a table. `alignment` has an l or an r for each column."""

    def line(cells: Cells) -> str:
        return f"| {' | '.join(map(in_markdown, cells))} |\n"

    rule = "|".join(":--" if side == "l" else "--:" for side in alignment)
    return f"{line(header)}|{rule}|\n{''.join(map(line, rows))}"


def in_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", " ".join(text.split()))


def latex(summaries: list[Summary]) -> str:
    def line(cells: Cells) -> str:
        return " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in cells) + " \\\\\n"

    body = "".join("\\midrule\n" + "".join(map(line, summary_rows(s))) for s in summaries)
    head = "% Needs \\usepackage{booktabs}.\n\\begin{tabular}{llrrrrl}\n\\toprule\n"
    return f"{head}{line(SUMMARY_HEADER)}{body}\\bottomrule\n\\end{{tabular}}\n"
