"""Which columns of a table are the target, and which are features.

A table with a header has text for its column names, and one without has their positions.
"""

import re
import unicodedata
from collections.abc import Hashable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from msbench import InputError
from msbench_problems.arrays import Array
from msbench_problems.conversion import positions_by_name

TARGET_NAMES = {"y", "target", "label", "labels", "class", "outcome", "response"}
NOT_A_FEATURE = "Make its column the target with data.target, or leave it out with data.drop."
#: Names that R, pandas and people give to a column that numbers the rows.
_INDEX_NAME = re.compile(
    r"x1?|v1|\.\.\.1|.*id|idx|index|level_0|row(names)?|no\.?|nr?|#|obs|sample"
)
#: Names that pandas and Dask give to an index that had none.
_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)*|__index_level_\d+__|__null_dask_index__")
_NO_NAME = re.compile(r"(Unnamed: \d+)?")


@dataclass(frozen=True)
class Roles:
    """The data file's columns, and the positions of the features and targets among them."""

    names: list[Hashable]
    features: list[int]
    targets: list[int]

    def divide(self, table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The features and targets of the data file, or of a test file in the same order."""
        names, used = list(table.columns), self.features + self.targets
        if names != self.names and _has_names(names) and _has_names(self.names):
            used = positions_by_name([self.names[j] for j in used], names, "the table")
        elif len(names) != len(self.names):
            raise InputError(
                f"the table has {len(names)} columns, but the data file has {len(self.names)}."
            )
        count = len(self.features)
        return table.iloc[:, used[:count]], table.iloc[:, used[count:]]


def without_filler(table: pd.DataFrame) -> pd.DataFrame:
    """Drop an unnamed index on the left, and the empty columns that spreadsheets leave."""
    names = _header(table)
    first_named = next((j for j, name in enumerate(names) if name), 0)

    def is_filler(j: int) -> bool:
        if j < first_named or _SAVED_INDEX.fullmatch(names[j]):
            return True
        return bool(_NO_NAME.fullmatch(names[j])) and all(map(_is_blank, table.iloc[:, j]))

    return table.iloc[:, [j for j in range(len(names)) if not is_filler(j)]]


def choose(table: pd.DataFrame, target: Any, drop: Any) -> Roles:
    """Choose the features and targets. `target` and `drop` hold names, or positions from 0."""
    names = _header(table)
    dropped = {_position(names, one, "drop") for one in listed(drop)}
    kept = [j for j in range(len(names)) if j not in dropped]
    named = [_position(names, one, "target") for one in listed(target)]
    targets = named or _default_target(names, kept)
    features = [j for j in kept if j not in targets]
    if not features:
        raise InputError("the file needs at least two columns: a feature and the target.")
    if drop is None and features[0] == 0 and _may_be_index(table.iloc[:, 0], names[0], features):
        column = f"the column '{names[0]}'" if names[0] else "the first column"
        raise InputError(
            f"{column} numbers the rows, so it may be an index or a feature. "
            f"Drop it with 'data.drop=[0]', or keep it with 'data.drop=[]'."
        )
    return Roles(list(table.columns), features, targets)


def listed(option: Any) -> list[int | str]:
    """The columns in an option that gives none, one or a list."""
    if option is None:
        return []
    return option if isinstance(option, list) else [option]


def name_of(targets: pd.DataFrame) -> str:
    return ", ".join(
        repr(name) if isinstance(name, str) else f"column {name + 1}" for name in targets.columns
    )


def _header(table: pd.DataFrame) -> list[str]:
    return [name if isinstance(name, str) else "" for name in table.columns]


def _has_names(names: list[Hashable]) -> bool:
    return any(isinstance(name, str) for name in names)


def _is_blank(cell: Any) -> bool:
    return not cell.strip() if isinstance(cell, str) else pd.isna(cell) is True


def _default_target(names: list[str], kept: list[int]) -> list[int]:
    """Return the last column, or raise if the header suggests that another is the target."""
    suggested = [j for j in kept if names[j].lower() in TARGET_NAMES]
    if suggested and suggested[-1] != kept[-1]:
        raise InputError(
            f"the target may be the column '{names[suggested[0]]}' or the last one, "
            f"'{names[kept[-1]]}'. Name it with data.target."
        )
    return kept[-1:]


def _may_be_index(column: pd.Series, name: str, features: list[int]) -> bool:
    name = name.lower()
    if name and not _INDEX_NAME.fullmatch(name):
        return False
    if len(features) == 1 and name in ("", "x"):
        return False  # Without it there would be nothing to fit.
    values: Array = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    if name and len(values) > 20:
        # This many consecutive numbers are an index, whatever their order and their start.
        return bool(np.all(np.diff(np.sort(values)) == 1))
    return len(values) > 2 and values[0] in (0, 1) and bool(np.all(np.diff(values) == 1))


def _position(names: list[str], column: int | str, key: str) -> int:
    if isinstance(column, str):  # An accent may be typed as a character of its own.
        names = [unicodedata.normalize("NFC", name) for name in names]
        column = unicodedata.normalize("NFC", column)
        if column not in names and column.lstrip("# ") in names:
            column = column.lstrip("# ")  # The header lost its `#` as a comment.
    if names.count(str(column)) > 1:
        raise InputError(f"data.{key}={column}: several columns have that name. Give a position.")
    if str(column) in names:
        return names.index(str(column))
    if isinstance(column, int) and -len(names) <= column < len(names):
        return column % len(names)
    nearest = get_close_matches(str(column), names, n=1)
    hint = (
        f"Did you mean '{nearest[0]}'?" if nearest else f"Positions run from 0 to {len(names) - 1}."
    )
    raise InputError(f"data.{key}={column}: the file has no such column. {hint}")
