"""Which columns of a table are the target, and which are features."""

from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from msbench import InputError
from msbench_problems.arrays import Array

#: Names that R, pandas and people give to a column that numbers the rows.
_INDEX_NAMES = {"x", "x1", "...1", "id", "index", "row", "no", "n", "#", "nr", "obs"}
_TARGET_NAMES = {"y", "target", "label", "labels", "class", "outcome", "response"}


def divide(
    tables: list[pd.DataFrame], target: Any, drop: Any
) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    """Each table's features and targets. Those after the first must have the same columns."""
    first = tables[0]
    names = [name if isinstance(name, str) else "" for name in first.columns]
    wanted = [] if target is None else target if isinstance(target, list) else [target]
    dropped = [_position(names, one, "drop") for one in drop or []]
    kept = [j for j in range(len(names)) if j not in dropped]
    targets = [_position(names, one, "target") for one in wanted] or _last(names, kept)
    features = [j for j in kept if j not in targets]
    if not features:
        raise InputError("the file needs at least two columns: a feature and the target.")
    if (
        drop is None
        and features[0] == 0
        and names[0].lower() in _INDEX_NAMES
        and _counts(first.iloc[:, 0])
    ):
        raise InputError(
            f"the column '{names[0]}' numbers the rows, so it may be an index or a feature. "
            f"Drop it with 'data.drop=[0]', or keep it with 'data.drop=[]'."
        )
    divided = []
    for table in tables:
        if list(table.columns) != list(first.columns):
            if len(set(names)) < len(names) or set(table.columns) != set(first.columns):
                raise InputError("the test file's columns are not those of the data file.")
            table = table[first.columns]
        divided.append((table.iloc[:, features], table.iloc[:, targets]))
    return divided


def name_of(targets: pd.DataFrame) -> str:
    return ", ".join(
        repr(name) if isinstance(name, str) else f"column {name + 1}" for name in targets.columns
    )


def _last(names: list[str], kept: list[int]) -> list[int]:
    """The default target, unless the header suggests another."""
    suggested = [j for j in kept if names[j].lower() in _TARGET_NAMES]
    if suggested and suggested[-1] != kept[-1]:
        raise InputError(
            f"the target may be the column '{names[suggested[0]]}' or the last one, "
            f"'{names[kept[-1]]}'. Name it with data.target."
        )
    return kept[-1:]


def _counts(column: pd.Series) -> bool:
    values: Array = pd.to_numeric(column, errors="coerce").to_numpy(float)
    return len(values) > 2 and values[0] in (0, 1) and bool(np.all(np.diff(values) == 1))


def _position(names: list[str], column: int | str, key: str) -> int:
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
