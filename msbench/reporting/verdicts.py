"""A comparison of two versions, as the cells of a table, as Markdown and as JSON."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from pydantic_core import to_json

from msbench.analysis import numbers
from msbench.analysis.regressions import Comparison, Measured
from msbench.reporting import markup

HEADER = ("configuration", "time", "ratio", "interval", "base", "steps", "memory")


def verdict(found: Comparison) -> str:
    """Sum a comparison up in a word."""
    if found.regressions:
        return "regression"
    return "undecided" if found.undecided else "no regression"


def headline(found: Comparison) -> str:
    text = f"{numbers.count(found.compared, 'configuration')} compared: "
    text += numbers.count(len(found.regressions), "regression")
    return text + (f", {len(found.undecided)} undecided." if found.undecided else ".")


def notes(found: Comparison) -> list[str]:
    """List what was left open, with the size of the slowdown that each duel could have seen."""
    return [*map(_undecided, found.undecided), *found.remarks]


def table(rows: Sequence[Measured]) -> tuple[str, list[tuple[str, ...]]]:
    """Give what the rows' labels have in common, and the cells of each under `HEADER`."""
    words = [shlex.split(row.label) for row in rows]
    common = (
        [word for word in words[0] if all(word in own for own in words)] if len(rows) > 1 else []
    )
    names = (" ".join(word for word in own if word not in common) or "-" for own in words)
    return " ".join(common), [(name, *_cells(row)) for name, row in zip(names, rows, strict=True)]


def _cells(row: Measured) -> tuple[str, ...]:
    ratio = row.ratio
    has_interval = ratio is not None and ratio.high < math.inf
    return (
        row.verdict,
        f"{ratio.value:.3f}" if ratio else "-",
        f"{ratio.low:.2f} to {ratio.high:.2f}" if ratio and has_interval else "-",
        numbers.duration(row.seconds) if ratio else "-",
        _from_to(row.steps, "{:g}"),
        _from_to((row.peak_memory[0] / 1e6, row.peak_memory[1] / 1e6), "{:.0f} MB"),
    )


def markdown(found: Comparison) -> str:
    """Write the verdict, and then its grounds, for a comment or a job's summary."""
    parts = [f"**{verdict(found).capitalize()}.** {headline(found)}"]
    if found.changes:
        rows = [(change.kind, change.label, change.detail) for change in found.regressions_first]
        parts.append(markup.markdown_table(("change", "configuration", "by"), "lll", rows))
    if notes(found):
        parts.append("\n".join(f"- {markup.in_markdown(note)}" for note in notes(found)))
    if found.rows:
        common, cells = table(found.rows)
        parts += [markup.in_markdown(common), markup.markdown_table(HEADER, "llrrrrr", cells)]
    return "\n\n".join(part.strip() for part in parts if part) + "\n"


def json(found: Comparison) -> str:
    content = {
        "verdict": verdict(found),
        "compared": found.compared,
        "changes": [asdict(c) | {"is_regression": c.is_regression} for c in found.changes],
        "notes": notes(found),
        "configurations": [_as_json(row) for row in found.rows],
    }
    return to_json(content, indent=2, inf_nan_mode="null").decode() + "\n"


def no_verdict(cause: str) -> tuple[str, str]:
    """Give the JSON and the Markdown of a comparison that could not be made."""
    content = to_json({"verdict": "error", "notes": [cause]}, indent=2).decode()
    return f"{content}\n", f"**Error.** {markup.in_markdown(cause)}\n"


def _as_json(row: Measured) -> dict[str, Any]:
    timing = dict.fromkeys(("ratio", "low", "high", "pairs"))
    if row.ratio:
        timing = dict(zip(timing, row.ratio, strict=False))
    sides = {
        name: dict(zip(("base", "head"), getattr(row, name), strict=True))
        for name in ("steps", "peak_memory", "error")
    }
    return {"label": row.label, "verdict": row.verdict, **timing, "seconds": row.seconds, **sides}


def _undecided(row: Measured) -> str:
    assert row.ratio is not None
    if math.isinf(row.ratio.high):
        seen = "it had too few pairs of processes for an interval"
    else:
        seen = f"it could have seen a change of {row.ratio.high / row.ratio.value - 1:.0%}"
    return f"{row.label} is undecided: {seen}. Raise --seconds to see less"


def _from_to(values: tuple[float, float], form: str) -> str:
    before, after = (form.format(value) for value in values)
    return "-" if math.isnan(values[0]) else before if before == after else f"{before} to {after}"
