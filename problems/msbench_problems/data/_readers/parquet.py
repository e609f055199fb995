"""Read Parquet tables. An index that pandas saved is not treated as a column."""

from pathlib import Path
from typing import Any

import pandas as pd

from msbench import InputError
from msbench_problems.conversion import NotNumbers, frame_values
from msbench_problems.data._readers import columns
from msbench_problems.data._readers.held_out import reading_test_file, with_test_set
from msbench_problems.dataset import Dataset


def read(path: Path, test: Path | None, target: Any, drop: Any) -> Dataset:
    """Read a data file and any test file. `target` and `drop` hold names, or positions from 0."""
    table = _table(path)
    roles = columns.choose(table, target, drop)
    data = _dataset(*roles.divide(table))
    if test is None:
        return data
    with reading_test_file():
        return with_test_set(data, _dataset(*roles.divide(_table(test))))


def _table(path: Path) -> pd.DataFrame:
    try:
        table = pd.read_parquet(path).rename(columns=str)
    except Exception as error:  # A damaged file raises nearly anything.
        raise InputError(f"the file is not a readable Parquet file: {error}") from None
    return columns.without_filler(table)


def _dataset(features: pd.DataFrame, targets: pd.DataFrame) -> Dataset:
    try:
        X = frame_values(features, "the file")
    except NotNumbers as error:
        raise InputError(f"{error} {columns.NOT_A_FEATURE}") from None
    return Dataset(X, targets, target_name=columns.name_of(targets))
