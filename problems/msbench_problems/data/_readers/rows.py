"""Split delimited text into rows of cells, and set comments and titles aside."""

import csv
import re
from dataclasses import dataclass
from statistics import mode
from typing import NamedTuple

from msbench import InputError
from msbench_problems.data._readers import numbers

#: A row may hold several of these, as `1,5; 2,5` does. The first of them is the separator.
SEPARATORS = "\t;|, "
_SAMPLE_ROWS = 200


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Rows:
    """A table whose first row may be its header."""

    rows: list[Row]
    #: The number of cells that a row of data has.
    width: int
    #: The text of the comment lines above the first row, without their `#`.
    comments: list[str]
    separator: str


def split(content: str) -> Rows:
    separator = _separator(content)
    comments, rows = _comments_and_rows(content, separator)
    if not rows:
        raise InputError("the file has no rows of data.")
    rows = _without_empty_ends(_without_preamble(rows))
    width = usual_count([len(row.cells) for row in rows])
    # A row may start with a cell such as `#12`, and a header with `#`.
    rows = [row for k, row in enumerate(rows) if not _is_remark(row, width, is_first=k == 0)]
    if not rows:
        raise InputError("the file has no rows of data.")
    return Rows(rows, width, comments, separator)


def cells_of(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def usual_count(counts: list[int]) -> int:
    """Return the commonest count in the later half of the rows, which holds no titles."""
    return mode(counts[len(counts) // 2 :])


def _separator(content: str) -> str:
    # Quoted text says nothing about the separator, and nor do titles, which come first.
    lines = re.sub(r'"[^"\n]*"', "0", content[:2_000_000]).split("\n")
    lines = [line.strip(" ") for line in lines if line.strip() and not line.startswith("#")]
    lines = [line for line in lines if re.search(r"\d", line)] or lines
    sample = lines[len(lines) // 2 :][:_SAMPLE_ROWS]
    for separator in SEPARATORS:
        if 2 * sum(separator in line for line in sample) > len(sample):
            return separator
    # A row that is cut short can spoil the vote in a very small table.
    for separator in SEPARATORS:
        if sample and separator in sample[0]:
            return separator
    raise InputError(
        "the file is neither svmlight nor a table: no separator (comma, semicolon, tab, bar or "
        "space) splits its rows into columns."
    )


def _comments_and_rows(content: str, separator: str) -> tuple[list[str], list[Row]]:
    """The comments above the table, and its rows less empty ones, later comments and titles."""
    lines = [line.strip(" ") for line in content.split("\n")]
    reader = csv.reader(
        # A comment is hidden from the parser, for which a lone quote in it would open a cell.
        ("\n" if _is_comment(line) else line + "\n" for line in lines),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
    )
    rows: list[Row] = []
    try:
        for cells in reader:
            if any(map(str.strip, cells)) and (rows or not _is_title(cells)):
                rows.append(Row(reader.line_num, cells))
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} is malformed: {error}.") from None
    above = lines[: rows[0].line - 1] if rows else []
    return [line.lstrip("#").strip() for line in above if line.startswith("#")], rows


def _is_comment(line: str) -> bool:
    return line.startswith("#") and line.lstrip("#")[:1] in ("", " ")


def _is_remark(row: Row, width: int, is_first: bool) -> bool:
    """Whether a row is a comment after all, which a spreadsheet may have quoted or padded."""
    start = row.cells[0]
    if not start.startswith("#") or start in numbers.MISSING | numbers.SPREADSHEET_ERRORS:
        return False
    return len(row.cells) != width or (_is_comment(start) and not is_first)


def _is_title(cells: list[str]) -> bool:
    filled = _filled(cells)
    return len(filled) == 1 and not numbers.is_number(filled[0])


def _without_preamble(rows: list[Row]) -> list[Row]:
    """Drop any shorter rows, such as `Exported by,Ann`, that stand above the header."""
    sample = rows[:_SAMPLE_ROWS]
    width = usual_count([len(row.cells) for row in sample])
    # The first cell does not count, since the header of an index is empty.
    full = usual_count([len(_filled(row.cells[1:])) for row in sample])
    for k, row in enumerate(sample):
        if len(row.cells) == width and len(_filled(row.cells[1:])) >= full:
            is_header = not any(
                numbers.is_number(cell) or cell in numbers.MISSING for cell in _filled(row.cells)
            )
            return rows[k:] if is_header else rows
        if numbers.is_number(_filled(row.cells)[0]):
            break
    return rows


def _without_empty_ends(rows: list[Row]) -> list[Row]:
    """Drop the cells on the right that no row fills, as when every line ends in a separator."""
    used = 0
    for row in rows:
        for j in range(used, len(row.cells)):
            if row.cells[j].strip():
                used = j + 1
    return [row if len(row.cells) <= used else Row(row.line, row.cells[:used]) for row in rows]


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]
