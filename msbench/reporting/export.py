"""Write results as CSV, Parquet or JSON, or their summary as LaTeX or Markdown."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pandas import DataFrame
from pandas.api.types import infer_dtype

from msbench.analysis.overview import Overview
from msbench.errors import InputError, unknown
from msbench.reporting import cells, markup
from msbench.store.files import replacing
from msbench.store.results import Results


def export(results: Results, path: Path, traces: bool = False) -> int:
    """Write a row for each trial or each checkpoint, and return how many there were."""
    suffix = path.suffix.lower()
    if suffix not in (*_WRITERS, *_SUMMARIES):
        raise unknown("export format", path.suffix, (*_WRITERS, *_SUMMARIES))
    if suffix in _SUMMARIES:
        if traces or any(trial.superseded for trial in results.records):
            raise InputError(f"{suffix} is for the summary table, which has no traces or history.")
        overview = Overview(results)
        if overview.unranked:
            raise next(iter(overview.unranked.values()))
        with replacing(path) as partial:
            partial.write_text(_SUMMARIES[suffix](overview.summaries), encoding="utf-8")
        return sum(len(cells.summary_rows(summary)) for summary in overview.summaries)
    frame = results.traces if traces else results.trials
    with replacing(path) as partial:
        _WRITERS[suffix](frame, partial)
    return len(frame)


def _csv(frame: DataFrame, path: Path) -> None:
    texts = frame.select_dtypes(exclude="number")
    frame.assign(**{name: texts[name].map(_inert) for name in texts}).to_csv(path, index=False)


def _inert(value: Any) -> Any:
    """Put an apostrophe before text that starts like a formula, which a spreadsheet would run."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value


def _parquet(frame: DataFrame, path: Path) -> None:
    # A column has one type, but two plugins may give one parameter name different types.
    mixed = [name for name in frame if infer_dtype(frame[name]) in ("mixed", "mixed-integer")]
    texts = {name: frame[name].map(str, na_action="ignore") for name in mixed}
    frame.assign(**texts).to_parquet(path, index=False)


def _json(frame: DataFrame, path: Path) -> None:
    # `DataFrame.to_json` would round to 15 decimal places, which turns a small error into 0.
    def strict(value: Any) -> Any:
        return None if isinstance(value, float) and not math.isfinite(value) else value

    rows = ({key: strict(value) for key, value in row.items()} for row in frame.to_dict("records"))
    path.write_text("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n")


_SUMMARIES = {".tex": markup.latex, ".md": markup.markdown}
_WRITERS: dict[str, Callable[[DataFrame, Path], None]] = {
    ".csv": _csv,
    ".parquet": _parquet,
    ".json": _json,
}
