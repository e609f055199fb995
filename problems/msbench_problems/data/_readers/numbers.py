"""Turn a table's cells into numbers, and say where one is not."""

import math
import re
from contextlib import suppress
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from msbench import InputError
from msbench_problems import labels
from msbench_problems.arrays import Array
from msbench_problems.data._readers.columns import NOT_A_FEATURE

#: The decimal mark. None stands for a table that does not show it, and reads as a point.
Mark: TypeAlias = Literal["point", "comma"] | None

MISSING = {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?", "."}
SPREADSHEET_ERRORS = {"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
#: These are class labels beside other words, and missing values in a column of numbers.
_GAPS_AMONG_NUMBERS = {"-", "--", "–", "—", "na", "none", "missing"}
_BOOLEANS = {"true": 1.0, "false": 0.0}


def _whole_cell(pattern: str) -> re.Pattern[str]:
    """Compile a pattern that matches a whole cell, in text that has one cell on each line."""
    return re.compile(rf"^[ \t]*[-+−]?(?:{pattern})[ \t]*$", re.MULTILINE)


_LEADING = r"[1-9]\d{0,2}"
_EXPONENT = r"(?:[eE][-+]?\d+)?"
#: Numbers in groups of three digits, such as 1,234.5 and 1.234,5.
_GROUPED_WITH_POINT = _whole_cell(rf"{_LEADING}(?:[,'’\u00a0\u202f]\d{{3}})+(?:\.\d*)?")
_GROUPED_WITH_COMMA = _whole_cell(rf"{_LEADING}(?:[. \u00a0\u202f]\d{{3}})+(?:,\d*)?")
#: Numbers that read one way if their mark is decimal and another if it groups thousands.
_EITHER_COMMA = _whole_cell(rf"{_LEADING},\d{{3}}")
_EITHER_POINT = _whole_cell(rf"{_LEADING}\.\d{{3}}")
#: Numbers that read in one way only.
_SURE_THOUSANDS_POINT = _whole_cell(rf"{_LEADING}\.\d{{3}}(?:(?:\.\d{{3}})*,\d+)")
_SURE_COMMA = _whole_cell(rf"(?!{_LEADING},\d{{3}}[ \t]*$)[\d. \u00a0\u202f]*,\d+{_EXPONENT}")
_SURE_POINT = _whole_cell(
    rf"(?!{_LEADING}\.\d{{3}}[ \t]*$)[\d,]*\.\d+{_EXPONENT}|{_LEADING}(?:,\d{{3}}){{2,}}"
)


def value_of(cell: str) -> float | None:
    """The cell's number under either decimal mark, or None if it holds none."""
    value = _value(cell, "point")
    return _value(cell, "comma") if value is None else value


def is_number(cell: str) -> bool:
    return value_of(cell) is not None


def decimal_mark(cells: pd.DataFrame, presumed: Mark = None) -> Mark:
    """The mark that the cells show. Where they leave it open, it is the `presumed` one."""
    text = "\n".join(cells.to_numpy().ravel())
    if "," in text and _SURE_COMMA.search(text):
        doubtful = _EITHER_POINT.search(text)
        if doubtful and presumed != "comma" and not _SURE_THOUSANDS_POINT.search(text):
            raise _ambiguous(doubtful[0], "point")
        return "comma"
    if _SURE_POINT.search(text):
        return "point"
    if presumed is None and (doubtful := _EITHER_COMMA.search(text)):
        raise _ambiguous(doubtful[0], "comma")
    return presumed


def parse(cells: pd.DataFrame, mark: Mark) -> Array:
    """The finite numbers in `cells`, which is indexed by line number."""
    values = _values(cells.to_numpy(), mark)
    _refuse_first(cells, ~np.isfinite(values), mark)
    return values


def parse_target(column: pd.DataFrame, mark: Mark, among_words: bool | None = None) -> Array:
    """One column of numbers, or of class labels as text if any cell is a word.

    Only the problem knows whether `3+` after `1` and `2` is a class or a mistake. `true` and
    `false` are 1 and 0 unless they are `among_words`, which a test file takes from its data file.
    """
    text = column.iloc[:, 0].str.strip()
    values = {cell: _value(cell, mark) for cell in text.unique()}
    words = {cell for cell, value in values.items() if value is None}
    if among_words is None:
        among_words = bool(words)
    if not words and not among_words:
        return parse(column, mark)[:, 0]
    gaps = MISSING | SPREADSHEET_ERRORS
    if len(values) - len(words) > 1 and all(word.lower() in _GAPS_AMONG_NUMBERS for word in words):
        gaps |= words
    _refuse_first(column, text.isin(gaps).to_numpy()[:, None], mark)
    if among_words:
        words |= {cell for cell in values if cell.lower() in _BOOLEANS}
    spellings = {cell: cell if cell in words else str(value) for cell, value in values.items()}
    return text.map(spellings).to_numpy(dtype=str)


def _ambiguous(cell: str, sign: str) -> InputError:
    return InputError(
        f"in '{cell.strip()}' the {sign} may mark decimals or thousands. "
        "Say which mark decimals have, with data.decimal=comma or data.decimal=point."
    )


def _values(text: Array, mark: Mark) -> Array:
    """Convert cells to floats, with NaN for a cell that is not a number."""
    if mark != "comma" and "_" not in "".join(text.ravel()):
        with suppress(ValueError):  # Most tables hold plain numbers, which convert at once.
            return text.astype(np.float64, order="C")
    return np.array([_value(cell, mark) for cell in text.ravel()], np.float64).reshape(text.shape)


def _value(cell: str, mark: Mark) -> float | None:
    text = cell.replace("−", "-")
    if mark == "comma":
        if _GROUPED_WITH_COMMA.fullmatch(text):
            text = re.sub(r"[.\s]", "", text)
        elif "." in text:
            return None
        text = text.replace(",", ".")
    elif _GROUPED_WITH_POINT.fullmatch(text):
        text = re.sub(r"[,'’\s]", "", text)
    value = labels.number_in(text)
    return _BOOLEANS.get(cell.strip().lower()) if value is None else value


def _refuse_first(cells: pd.DataFrame, bad: Array, mark: Mark) -> None:
    """Raise an `InputError` that locates and explains the first bad cell, if there is one."""
    if not bad.any():
        return
    row, column = np.argwhere(bad)[0]
    cell, name = cells.iat[row, column].strip(), cells.columns[column]
    place = (
        f"row {row + 1} (line {cells.index[row]}), "
        f"column {repr(name) if isinstance(name, str) else name + 1}"
    )
    if cell in MISSING or cell.lower() in _GAPS_AMONG_NUMBERS:
        raise InputError(f"{place} has a missing value (NaN): {cell!r}.")
    if cell in SPREADSHEET_ERRORS:
        raise InputError(f"{place} has {cell!r}, which is a spreadsheet's error and not a number.")
    if math.isinf(_value(cell, mark) or 0.0):
        raise InputError(f"{place} has an infinite value (inf): {cell!r}.")
    if is_number(cell) and mark is not None:
        raise InputError(
            f"{place} has {cell!r}, which is not a number with a decimal {mark}, "
            "as others in the file are."
        )
    advice = NOT_A_FEATURE
    if row == 0 and not isinstance(name, str):
        advice += " If that line is the header, give data.header=true."
    raise InputError(f"{place} has {cell!r}, which is not a number. {advice}")
