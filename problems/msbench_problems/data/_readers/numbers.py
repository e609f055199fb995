"""Turn a table's cells into numbers, and say where one is not."""

import math
import re

import numpy as np
import pandas as pd

from msbench import InputError
from msbench_problems.arrays import Array

MISSING = ("", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "?")
_WITH_COMMA = re.compile(r"\s*[-+]?\d*,\d+([eE][-+]?\d+)?\s*")
_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2},\d{3}\s*")
_GROUPED = re.compile(r"\s*[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?\s*")
_BOOLEANS = {"true": 1.0, "false": 0.0}


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    return _value(cell, comma=True) is not None or _value(cell, comma=False) is not None


def has_decimal_commas(cells: pd.DataFrame, decimal: str | None) -> bool:
    if decimal:
        return decimal == "comma"
    found = [c for c in cells.to_numpy().ravel() if "," in c and _WITH_COMMA.fullmatch(c)]
    if found and all(map(_THOUSANDS.fullmatch, found)):
        raise InputError(
            f"in '{found[0]}' the comma may mark decimals or thousands. "
            "Say which mark decimals have, with data.decimal=comma or data.decimal=point."
        )
    return bool(found)


def parse(cells: pd.DataFrame, comma: bool, words: bool = False) -> Array:
    """`cells` is indexed by line number. With `words`, only a missing value is an error."""
    text = cells.to_numpy()
    values = np.array([_value(cell, comma) for cell in text.ravel()], dtype=np.float64)
    bad = (
        np.isin(np.char.strip(text.astype(str)), MISSING).ravel() if words else ~np.isfinite(values)
    )
    if not bad.any():
        return values.reshape(text.shape)
    row, column = np.unravel_index(np.argmax(bad), text.shape)
    cell, name = text[row, column].strip(), cells.columns[column]
    place = (
        f"row {row + 1} (line {cells.index[row]}), "
        f"column {repr(name) if isinstance(name, str) else name + 1}"
    )
    if cell in MISSING:
        raise InputError(f"{place} has a missing value (NaN): {cell!r}.")
    if math.isinf(values[np.argmax(bad)]):
        raise InputError(f"{place} has an infinite value (inf): {cell!r}.")
    mark = " with a decimal comma, as others in the file are" if comma else ""
    raise InputError(
        f"{place} has {cell!r}, which is not a number{mark}. "
        "Make its column the target with data.target, or leave it out with data.drop."
    )


def _value(cell: str, comma: bool) -> float | None:
    if "," in cell and not comma:
        cell = cell.replace(",", "") if _GROUPED.fullmatch(cell) else cell
    elif comma:
        cell = "" if "." in cell else cell.replace(",", ".")
    try:
        return float(cell.replace("−", "-"))
    except ValueError:
        return _BOOLEANS.get(cell.strip().lower())
