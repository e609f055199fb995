"""`data.classes` lets a problem of two classes take data with more."""

import numpy as np
import pytest
import scipy.sparse as sp

from msbench import InputError
from msbench_problems import Dataset
from support import inline, write

X = np.arange(6.0)[:, None]


@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
@pytest.mark.parametrize(
    ("y", "chosen", "rows", "signs"),
    [
        ([1, 2, 3, 1, 2, 3], [3, 1], [0, 2, 3, 5], [-1, 1, -1, 1]),
        ([1, 2, 3, 1, 2, 3], ["1.0", "+2"], [0, 1, 3, 4], [-1, 1, -1, 1]),
        ([1, 2, 3, 4, 2, 3], [[3, 4], [1]], [0, 2, 3, 5], [1, -1, -1, -1]),
        (["a", "b", "3", "a", "b", "3"], ["b", ["a", 3]], range(6), [1, -1, 1, 1, -1, 1]),
    ],
)
def test_the_chosen_rows_are_kept_in_the_test_set_too(storage, y, chosen, rows, signs):
    whole = Dataset(storage(X), y, X_test=storage(X), y_test=y)
    data = whole.with_classes(chosen).for_two_classes()
    assert list(data.X @ np.ones(1)) == list(data.X_test @ np.ones(1)) == list(rows)
    assert list(data.y) == list(data.y_test) == signs


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ([1, 7], "names '7', but the target's classes are 1, 2, 3"),
        ([[1, 2], [2, 3]], "names the class '2' twice"),
        ([1], "two classes or more"),
        ([[1], [2], [3]], "two lists"),
        ([[1, 2], []], "two lists"),
    ],
)
def test_a_bad_choice_is_named(chosen, message):
    with pytest.raises(InputError, match=message):
        Dataset(X, [1, 2, 3, 1, 2, 3]).with_classes(chosen)


@pytest.mark.parametrize("classes", ["[cat,dog]", "[[cat],[dog]]"])
def test_a_file_gives_what_one_without_the_other_rows_does(classes):
    write("two.csv", "x,kind\n1,cat\n2,dog\n4,cat\n5,dog\n")
    write("three.csv", "x,kind\n1,cat\n2,dog\n90,emu\n4,cat\n5,dog\n")
    common = "problem=logistic", "solver=newton", "data=file", "data.standardize=true"
    [chosen] = inline(*common, "data.path=three.csv", f"data.classes={classes}").objective
    assert [chosen] == list(inline(*common, "data.path=two.csv").objective)
