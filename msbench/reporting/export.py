"""Write results as CSV, Parquet or JSON, or their summary as LaTeX or Markdown."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow
from pandas import DataFrame, Series
from pandas.api.types import infer_dtype
from pyarrow.parquet import ParquetWriter

from msbench.analysis.overview import Overview
from msbench.errors import InputError, unknown
from msbench.reporting import cells, markup
from msbench.store.files import replacing
from msbench.store.results import Results
from msbench.store.streaming import Pieces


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
    pieces = Pieces(results, traces)
    with replacing(path) as partial:
        _WRITERS[suffix](pieces, partial)
    return pieces.rows


def _csv(pieces: Pieces, path: Path) -> None:
    pieces.sample.head(0).to_csv(path, index=False)
    for piece in pieces:
        texts = piece.select_dtypes(exclude="number")
        # `Series.map` would infer a type for each piece, and write one piece's 1 as 1.0.
        inert = {name: Series(map(_inert, texts[name]), piece.index, object) for name in texts}
        piece.assign(**inert).to_csv(path, index=False, header=False, mode="a")


def _inert(value: Any) -> Any:
    """Put an apostrophe before text that starts like a formula, which a spreadsheet would run."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value


def _parquet(pieces: Pieces, path: Path) -> None:
    # A column has one type, but two plugins may give one parameter name different types.
    sample = pieces.sample
    mixed = [name for name in sample if infer_dtype(sample[name]) in ("mixed", "mixed-integer")]

    def as_table(frame: DataFrame, schema: pyarrow.Schema | None) -> pyarrow.Table:
        texts = {name: frame[name].map(str, na_action="ignore").astype(object) for name in mixed}
        return pyarrow.Table.from_pandas(frame.assign(**texts), schema, preserve_index=False)

    schema = as_table(sample, None).schema
    with ParquetWriter(path, schema) as writer:
        for piece in pieces:
            writer.write_table(as_table(piece, schema))


def _json(pieces: Pieces, path: Path) -> None:
    # `DataFrame.to_json` would round to 15 decimal places, which turns a small error into 0.
    def strict(value: Any) -> Any:
        return None if isinstance(value, float) and not math.isfinite(value) else value

    with path.open("w") as file:
        separator = "[\n"
        for piece in pieces:
            for row in piece.to_dict("records"):
                file.write(separator + json.dumps({key: strict(row[key]) for key in row}))
                separator = ",\n"
        file.write("\n]\n" if pieces.rows else "[]\n")


_SUMMARIES = {".tex": markup.latex, ".md": markup.markdown}
_WRITERS: dict[str, Callable[[Pieces, Path], None]] = {
    ".csv": _csv,
    ".parquet": _parquet,
    ".json": _json,
}
