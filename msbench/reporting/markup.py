"""The summary table as Markdown and as LaTeX, in which users' text stays text."""

import re

from msbench.analysis.summaries import Summary
from msbench.reporting.cells import SUMMARY_HEADER, Cells, summary_rows

_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}",
    "≥": r"$\geq$", "\n": " ",
}  # fmt: skip


def markdown(summaries: list[Summary]) -> str:
    def line(cells: Cells) -> str:
        one_line = (" ".join(cell.split()) for cell in cells)
        escaped = (re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", cell) for cell in one_line)
        return f"| {' | '.join(escaped)} |\n"

    body = "".join(line(row) for summary in summaries for row in summary_rows(summary))
    return line(SUMMARY_HEADER) + "|:--|:--|--:|--:|--:|--:|:--|\n" + body


def latex(summaries: list[Summary]) -> str:
    def line(cells: Cells) -> str:
        return " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in cells) + " \\\\\n"

    body = "".join("\\midrule\n" + "".join(map(line, summary_rows(s))) for s in summaries)
    head = "% Needs \\usepackage{booktabs}.\n\\begin{tabular}{llrrrrl}\n\\toprule\n"
    return f"{head}{line(SUMMARY_HEADER)}{body}\\bottomrule\n\\end{{tabular}}\n"
