"""Data frames and Parquet files, in all the types that hold numbers."""

from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from msbench import InputError
from msbench_problems import Dataset
from msbench_problems.data.file import file

X, Y = [[1.5, 0], [-2, 1], [0, 1]], [1, 0, 1]
PLAIN = pd.DataFrame({"a": [1.5, -2, 0], "b": [0, 1, 1], "y": Y})
FRAMES = {
    "dummies": PLAIN.assign(b=pd.get_dummies(["u", "v", "v"])["v"]),
    "nullable": PLAIN.convert_dtypes(),
    "nullable booleans": PLAIN.astype({"b": "boolean", "y": "boolean"}),
    "arrow": PLAIN.convert_dtypes(dtype_backend="pyarrow"),
    "decimals": PLAIN.map(lambda value: Decimal(str(value))),
    "categories": PLAIN.astype("category"),
    "objects": PLAIN.astype(object),
    "digits": PLAIN.astype(str),
}


@pytest.mark.parametrize("name", FRAMES)
def test_every_type_of_number_is_read(name):
    frame = FRAMES[name]
    frame.to_parquet("d.parquet")
    features = frame[["a", "b"]]
    for data in (
        Dataset(features, frame["y"]),
        Dataset(features.to_numpy(), frame[["y"]]),
        file(Path("d.parquet")),
    ):
        assert (data.X.tolist(), data.y.tolist()) == (X, Y)
        assert data.X.dtype == data.y.dtype == np.float64


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"b": pd.array([0, None, 1], dtype="Int64")}, "NaN.*row 2, column 2"),
        ({"b": pd.array([True, None, True], dtype="boolean")}, "NaN.*row 2, column 2"),
        ({"b": ["1", "red", "2"]}, "column 'b'.*'red' in row 2"),
        ({"b": pd.date_range("2024-01-01", periods=3)}, "column 'b'.*datetime"),
        ({"y": ["u", None, "v"]}, "NaN.*row 2"),
        ({"y": pd.array([0, None, 1], dtype="Int64")}, "NaN.*row 2"),
        ({"y": pd.date_range("2024-01-01", periods=3)}, "datetime"),
    ],
)
def test_what_is_no_number_is_refused_with_its_place(changes, cause):
    frame = PLAIN.assign(**changes)
    with pytest.raises(InputError, match=cause):
        Dataset(frame[["a", "b"]], frame["y"])
    frame.to_parquet("d.parquet")
    with pytest.raises(InputError, match=cause):
        file(Path("d.parquet"))


@pytest.mark.parametrize("kind", [pd.DataFrame, pa.Table.from_pandas])
@pytest.mark.parametrize("columns", [["b", "a"], ["note", "b", "y", "a"]])
def test_test_columns_are_matched_by_name(columns, kind):
    test = PLAIN.assign(note="text")[columns]
    data = Dataset(kind(PLAIN[["a", "b"]]), Y, X_test=kind(test), y_test=Y)
    assert data.X_test.tolist() == X


def test_several_targets_are_matched_by_name():
    data = Dataset(X, PLAIN[["a", "b"]], X_test=X, y_test=PLAIN[["b", "a"]])
    assert data.y_test.tolist() == X


@pytest.mark.parametrize("test", [np.array(X), pd.DataFrame(X)])
def test_columns_without_names_go_by_position(test):
    assert Dataset(PLAIN[["a", "b"]], Y, X_test=test, y_test=Y).X_test.tolist() == X


def test_columns_that_cannot_be_matched_are_refused():
    with pytest.raises(InputError, match="X_test has no column 'b'"):
        Dataset(PLAIN[["a", "b"]], Y, X_test=PLAIN[["a", "y"]], y_test=Y)
    with pytest.raises(InputError, match="several columns are named 'a'"):
        Dataset(PLAIN[["a", "a", "b"]], Y, X_test=PLAIN[["b", "a", "a"]], y_test=Y)


def test_a_parquet_test_file_is_matched_by_name():
    PLAIN.assign(note="text").to_parquet("d.parquet")
    PLAIN.assign(other=7)[["y", "other", "b", "a"]].to_parquet("t.parquet")
    data = file(Path("d.parquet"), test=Path("t.parquet"), drop=["note"])
    assert (data.X_test.tolist(), data.y_test.tolist()) == (X, Y)
