"""Column names are no sample, and an index is no feature."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from data_files import read
from msbench import InputError
from msbench_problems.data.file import file


def lines(values):
    return "".join(",".join(map(str, row)) + "\n" for row in values)


@pytest.mark.parametrize("comments", ["# ", "#"])
@pytest.mark.parametrize("header", ["y,a", "y a", "Saved on a Monday\ny, a"])
@pytest.mark.parametrize("delimiter", [",", " ", "\t"])
def test_the_header_that_numpy_writes_as_a_comment(delimiter, header, comments):
    table = [[0, 1], [7, 5], [8, 3]]
    np.savetxt("d.txt", table, fmt="%d", delimiter=delimiter, header=header, comments=comments)
    data = file(Path("d.txt"), target="y")
    assert (data.X.tolist(), data.y.tolist()) == ([[1], [5], [3]], [0, 7, 8])
    with pytest.raises(InputError, match="'y' or the last one, 'a'"):
        file(Path("d.txt"))


def test_a_real_header_comes_before_a_comment():
    assert read("d.csv", "# y,b\na,z\n5,1\n3,2\n").target_name == "'z'"


def test_a_sentence_is_no_header():
    assert read("d.csv", "# training data\n5,1\n3,2\n").target_name == "column 2"


@pytest.mark.parametrize(
    ("names", "scale"),
    [
        ("0,1", 1),
        ("0,1,0", 1),
        ("1,2,3", 3),
        ("400,500", 1),
        ("400.5,410.2,423.9", 1),
        ("7157,672,1956", 1),
        ("400,410,420,430,0", 1000),
        ("4000,3998.1,3996.1,3994.2,3992.3,3990.4,3988.4,3986.5", 8000),
    ],
)
def test_a_first_row_that_may_be_a_header_is_never_a_sample_by_default(names, scale):
    values = scale * np.random.default_rng(0).random((12, names.count(",") + 1))
    text = f"{names}\n{lines(values)}"
    with pytest.raises(InputError, match=r"data\.header=true or data\.header=false"):
        read("d.csv", text)
    np.testing.assert_array_equal(read("d.csv", text, header=True).X, values[:, :-1])
    assert len(read("d.csv", text, header=False).y) == 13


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        ("400,410,420,protein", "1 2 3 4"),
        ("0,1,2,y", "1 2 3 4"),
        ("0,1,2,label", "a b a b"),
        ("400,410,420,class", "a b a b"),
    ],
)
def test_one_name_among_numbers_makes_a_header(names, labels):
    values = np.random.default_rng(0).random((4, 3))
    rows = [[*row, label] for row, label in zip(values, labels.split(), strict=True)]
    np.testing.assert_array_equal(read("d.csv", f"{names}\n{lines(rows)}").X, values)


def test_a_y_above_yes_and_no_labels_settles_nothing():
    with pytest.raises(InputError, match=r"data\.header"):
        read("d.csv", "0,1,2,y\n5,3,8,n\n4,4,1,y\n")


@pytest.mark.parametrize("separator", [",", " "])
def test_the_numbered_columns_of_pandas_after_its_index(separator):
    pd.DataFrame([[5, 3, 1], [4, 8, 0]]).to_csv("d.csv", sep=separator)
    assert file(Path("d.csv")).X.tolist() == [[5, 3], [4, 8]]


@pytest.mark.parametrize(
    "text",
    [
        "1,2,3\n4,5,6\n7,8,9\n",
        "0,1,1\n1,0,0\n1,1,1\n",
        "0,1,cat\n1,0,dog\n1,1,cat\n",
        "5,2,y\n3,4,n\n6,1,n\n",
        "10,0,1\n0,10,1\n",
        "0,1000\n1,2000\n2,4000\n",
        "1,2,3,4,5\n2,4,6,8,10\n0,3,6,9,12\n",
    ],
)
def test_ordinary_first_rows_are_samples(text):
    assert len(read("d.csv", text).y) == text.count("\n")


@pytest.mark.parametrize("width", [2, 3, 5, 12])
def test_random_tables_without_a_header_keep_every_row(width):
    rng = np.random.default_rng(width)
    for _ in range(10):
        values = rng.standard_normal((15, width)) + 10 * np.arange(width) * rng.integers(2)
        np.testing.assert_array_equal(read("d.csv", lines(values)).X, values[:, :-1])


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("header", ["", "#,a,y\n", "# id,a,y\n", "PassengerId,a,y\n"])
def test_a_first_column_that_counts_the_rows_must_be_settled(header, start):
    text = header + lines([[start, 5, 1], [start + 1, 7, 0], [start + 2, 4, 1]])
    with pytest.raises(InputError, match=r"numbers the rows.*data\.drop"):
        read("d.csv", text)
    assert read("d.csv", text, drop=[0]).X.tolist() == [[5], [7], [4]]
    assert read("d.csv", text, drop=[]).X.shape == (3, 2)


def test_shuffled_ids_must_be_settled_too():
    ids = 900 + np.random.default_rng(0).permutation(30)
    with pytest.raises(InputError, match="'id' numbers the rows"):
        read("d.csv", "id,a,y\n" + lines([k, k % 7, k % 2] for k in ids))


@pytest.mark.parametrize("header", ["", "x,y\n"])
def test_the_only_feature_may_count(header):
    assert read("d.csv", header + "1,5\n2,7\n3,4\n").X.tolist() == [[1], [2], [3]]


@pytest.mark.parametrize("name", ["Unnamed: 0", "", "__index_level_0__"])
def test_parquet_drops_an_unnamed_index_column(name):
    pd.DataFrame({name: [4, 0, 2], "a": [5, 7, 4], "y": [1, 0, 1]}).to_parquet("d.parquet")
    assert file(Path("d.parquet")).X.tolist() == [[5], [7], [4]]
