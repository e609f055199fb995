"""Delimited text, as spreadsheets, pandas and R save it."""

import csv
import re
from io import StringIO
from typing import Any

import numpy as np
import pandas as pd

from msbench import InputError
from msbench_problems.arrays import Array
from msbench_problems.data._readers import columns, numbers
from msbench_problems.dataset import Dataset

_SEPARATORS = "\t;|, "
_SAMPLE_ROWS = 20


def read(
    contents: list[str], target: Any, drop: Any, header: bool | None, decimal: str | None
) -> list[Dataset]:
    """A data set for each text. `target` and `drop` name columns, or give positions from 0."""
    named = isinstance(target[0] if isinstance(target, list) and target else target, str)
    tables = [_cells(content, True if named and header is None else header) for content in contents]
    datasets = []
    for features, targets in columns.divide(tables, target, drop):
        comma = numbers.has_decimal_commas(pd.concat([features, targets], axis=1), decimal)
        X = numbers.parse(features, comma)
        y = (numbers.parse if targets.shape[1] > 1 else _target)(targets, comma)
        datasets.append(Dataset(X, y, target_name=columns.name_of(targets)))
    return datasets


def _cells(content: str, header: bool | None) -> pd.DataFrame:
    """The table's text, indexed by line number."""
    separator = _separator(content)
    lines, rows = _rows(content, separator)
    width = len(rows[-1]) if len(rows) < 3 else int(np.median([len(row) for row in rows]))
    names = None
    if _has_header(rows, width) if header is None else header:
        # R leaves out the header of its column of row names.
        names = [""] * (width == len(rows[0]) + 1) + [name.strip() for name in rows[0]]
        width = len(names)
        lines, rows = lines[1:], rows[1:]
    if not rows:
        raise InputError("the file has a header, but no rows of data.")
    for line, row in zip(lines, rows, strict=True):
        if len(row) != width:
            raise InputError(f"line {line} has {len(row)} fields, where {width} are expected.")

    cells = pd.DataFrame(rows, index=lines, columns=names, dtype=object)
    return cells.iloc[:, _data_columns(cells, names)]


def _separator(content: str) -> str:
    # One row from the middle, which no title, header or ragged last line can spoil.
    lines = [line.strip(" ") for line in content[:2_000_000].split("\n")]
    rows = [line for line in lines if line.strip() and not line.startswith("#")] or lines
    sample = rows[len(rows) // 2]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        # Quoted text says nothing about the separator, and misleads the sniffer.
        return sniffer.sniff(re.sub(r'"[^"]*"|\'', "x", sample), _SEPARATORS).delimiter
    except csv.Error:
        raise InputError(
            "the file is neither svmlight nor a table: no separator (comma, semicolon, tab, bar or "
            "space) splits its rows into columns."
        ) from None


def _rows(content: str, separator: str) -> tuple[list[int], list[list[str]]]:
    """The rows of the table with their line numbers, less empty rows, comments and titles."""
    lines = (line.strip(" ") + "\n" for line in content.split("\n"))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    numbered: list[tuple[int, list[str]]] = []
    try:
        for row in reader:
            filled = [cell for cell in row if cell.strip()]
            is_title = not numbered and len(filled) == 1 and not numbers.is_number(filled[0])
            is_comment = bool(filled) and row[0].partition(" ")[0] == "#"  # Unlike #DIV/0!.
            if filled and not is_title and not is_comment:
                numbered.append((reader.line_num, row))
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} is malformed: {error}.") from None
    if not numbered:
        raise InputError("the file has no rows of data.")
    return [line for line, _ in numbered], [row for _, row in numbered]


class _HeaderSniffer(csv.Sniffer):
    """Judges a sample that is already in the standard dialect."""

    def sniff(self, sample: str, delimiters: str | None = None) -> type[csv.Dialect]:
        return csv.excel


def _has_header(rows: list[list[str]], width: int) -> bool:
    first = [cell.strip() for cell in rows[0]]
    if len(first) == width - 1 and not numbers.is_number(first[-1]):
        return True
    if first[0] == "" and len(first) > 2 and first[1:3] == ["0", "1"]:
        return True  # pandas's numbered columns, after its unnamed index.
    if width > 2 and first[:-1] == [str(k) for k in range(width - 1)]:
        raise InputError(
            f"the first row reads {', '.join(first[:3])}, ..., which may be column names or data. "
            "Say which with data.header=true or data.header=false."
        )
    # The sniffer also votes by the length of text, so show it only which cells are numbers.
    sample = [row for row in rows[:_SAMPLE_ROWS] if len(row) == len(first)]
    numeric = [j for j in range(len(first)) if any(numbers.is_number(r[j]) for r in sample[1:])]
    shapes = StringIO()
    csv.writer(shapes).writerows(
        ["text" if i == 0 and not numbers.is_number(row[j]) else "1" for j in numeric]
        for i, row in enumerate(sample)
    )
    if not numeric:
        return not any(map(numbers.is_number, first))
    return _HeaderSniffer().has_header(shapes.getvalue())


def _data_columns(cells: pd.DataFrame, names: list[str] | None) -> list[int]:
    """All but an unnamed index on the left, and the empty columns that spreadsheets leave."""

    def is_data(j: int) -> bool:
        if names and names[j]:
            return names[j] != "Unnamed: 0"
        is_index = names is not None and not any(names[:j]) and any(names)
        return not is_index and any(cell.strip() for cell in cells.iloc[:, j])

    return [j for j in range(cells.shape[1]) if is_data(j)]


def _target(column: pd.DataFrame, comma: bool) -> Array:
    """Numbers, or class labels if the column is mostly words."""
    labels = column.iloc[:, 0].map(str.strip)
    distinct = labels.unique()
    is_words = 2 * sum(map(numbers.is_number, distinct)) <= len(distinct)
    if is_words and not labels.isin(numbers.MISSING).any():
        return labels.to_numpy(dtype=str)
    return numbers.parse(column, comma, words=is_words)[:, 0]
