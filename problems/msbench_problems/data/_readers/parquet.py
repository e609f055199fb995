"""Parquet tables. An index that pandas saved is no column."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from msbench import InputError
from msbench_problems.data._readers import columns
from msbench_problems.dataset import Dataset


def read(paths: list[Path], target: Any, drop: Any) -> list[Dataset]:
    try:
        tables = [pd.read_parquet(path).rename(columns=str) for path in paths]
    except Exception as error:  # A damaged file raises nearly anything.
        raise InputError(f"the file is not a readable Parquet file: {error}") from None
    return [_dataset(*parts) for parts in columns.divide(tables, target, drop)]


def _dataset(features: pd.DataFrame, targets: pd.DataFrame) -> Dataset:
    for name, dtype in features.dtypes.items():
        if not is_numeric_dtype(dtype):
            raise InputError(
                f"the column '{name}' holds {dtype}, not numbers. Make it the target with "
                "data.target, or leave it out with data.drop."
            )
    if (missing := targets.isna().any(axis=1).to_numpy()).any():
        raise InputError(f"the target has a missing value (NaN) in row {np.argmax(missing) + 1}.")
    X = features.to_numpy(np.float64, na_value=np.nan)
    return Dataset(X, targets.to_numpy(), target_name=columns.name_of(targets))
