"""Standardising, splitting and adding a test set leave the problem what the docs say it is."""

import numpy as np
import pytest
import scipy.sparse as sp

from data_files import read, saved
from msbench import InputError
from msbench_problems import Dataset
from msbench_problems.arrays import dense
from support import inline

SIGNS = np.tile([1.0, -1.0], 15)
CSV = "a,b,y\n1.5,0,1\n-2,4.25,-1\n0,6,1\n"


def test_a_constant_column_fits_no_intercept():
    saved("d.csv", "a,b,y\n" + 15 * "0.1,1,6\n0.1,-1,4\n")
    source = ("data=file", "data.path=d.csv", "data.standardize=true")
    [row] = inline("problem=ridge", "problem.lam=0", "solver=cd", *source).itertuples()
    assert (row.status, row.objective) == ("solved", pytest.approx(375))


@pytest.mark.parametrize("values", [(0.1, 0.1), (0.1 + 0.2, 0.3), (-1e20, -1e20), (0, 0)])
def test_a_column_that_is_constant_to_rounding(values):
    X = np.c_[np.tile(values, 15), 3 * SIGNS]
    assert Dataset(X, SIGNS).standardized().X.tolist() == np.c_[0 * SIGNS, SIGNS].tolist()
    # Sparse columns are only scaled, and no scale gives this one variance 1.
    scaled = Dataset(sp.csr_array(X), SIGNS).standardized().X
    np.testing.assert_array_equal(scaled.toarray()[:, 0], X[:, 0])
    np.testing.assert_allclose(scaled.toarray()[:, 1], SIGNS)


@pytest.mark.parametrize(("mean", "spread"), [(1e9, 1e-4), (0.1, 1e-14), (0, 1e-200), (0, 1e200)])
def test_a_column_that_varies_gets_variance_one_at_any_scale(mean, spread):
    X = mean + spread * np.random.default_rng(0).standard_normal((3000, 1))
    centred = Dataset(X, X[:, 0]).standardized().X
    assert abs(centred.mean()) < 1e-14
    assert centred.std() == pytest.approx(1, rel=1e-12)
    scaled = Dataset(sp.csr_array(X), X[:, 0]).standardized().X.toarray()
    assert (scaled - scaled[0]).std() == pytest.approx(1, rel=1e-2)


@pytest.mark.parametrize("test_storage", [np.array, sp.csr_array])
@pytest.mark.parametrize("storage", [np.array, sp.csr_array, sp.csc_array])
def test_the_test_set_is_scaled_as_the_training_set_is(storage, test_storage):
    X, X_test = np.array([[0.0, 1], [4, 2], [0, 6]]), np.array([[100.0, -7]])
    data = Dataset(storage(X), [1, 2, 3], X_test=test_storage(X_test), y_test=[1]).standardized()
    mean = X.mean(axis=0) if storage is np.array else 0
    assert sp.issparse(data.X) == (storage is not np.array)
    np.testing.assert_allclose(dense(data.X), (X - mean) / X.std(axis=0))
    np.testing.assert_allclose(dense(data.X_test), (X_test - mean) / X.std(axis=0))


def test_a_wider_test_file_leaves_the_optimum_alone():
    saved("d.svm", "1 1:10\n1 2:10\n")
    saved("t.svm", "1 1:1 3:5\n")
    source = ("data=file", "data.path=d.svm", "data.test=t.svm")
    assert inline("problem=aggregation", "solver=fista", *source).objective[0] == pytest.approx(57)


@pytest.mark.parametrize(
    ("training", "test", "row"),
    [
        ("1 1:1\n-1 2:2\n", "1 0:9 1:3 2:4\n", [3, 4]),
        ("1 1:1\n-1 2:2\n", "1 2:4 2000000000:9\n", [0, 4]),
        ("1 0:1\n-1 1:2\n", "1 1:4\n", [0, 4]),
        ("1 1:1\n-1 2:2\n", "1\n", [0, 0]),
    ],
)
def test_the_data_file_alone_sets_the_svmlight_features(training, test, row):
    data = read("d.svm", training, test=saved("t.svm", test))
    assert data.X.toarray().tolist() == [[1, 0], [0, 2]]
    assert data.X_test.toarray().tolist() == [row]


@pytest.mark.parametrize(
    ("training", "test"),
    [
        (CSV, "y,note,b,a\n2,text,1,0\n"),
        (CSV, ",b,a,y\n7,1,0,2\n"),
        (CSV, "# y,b,a\n2 1 0\n"),
        (CSV, "0,1,2\n"),
        (CSV.partition("\n")[2], "0,1,2\n"),
        (CSV.partition("\n")[2], "a,b,y\n0,1,2\n"),
        (CSV.partition("\n")[2], "0,1,y\n0,1,2\n"),
        ("0,1,y\n5,3,1\n4,8,2\n", "y,1,0\n2,1,0\n"),
        ("# first big file\n5 3 1\n4 8 2\n", "# second big file\n0 1 2\n"),
    ],
)
def test_a_test_table_is_matched_by_name_or_else_by_position(training, test):
    data = read("d.csv", training, test=saved("t.csv", test))
    assert (data.X_test.tolist(), data.y_test.tolist()) == ([[0, 1]], [2])
    assert data.X.tolist() == read("d.csv", training).X.tolist()


@pytest.mark.parametrize(("cell", "value"), [("0,5", 1.234), ("0.5", 1234)])
def test_the_data_file_settles_the_decimal_mark_of_the_test_file(cell, value):
    data = read("d.csv", f"a;y\n{cell};1\n", test=saved("t.csv", "a;y\n1,234;1\n"))
    assert data.X_test.tolist() == [[value]]


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        ("a,y\n1,sí\n", "no column 'b'"),
        ("1,sí\n2,no\n", "2 columns, but the data file has 3"),
        ("a,b,y\n1,,no\n", "line 2.*missing"),
        ("", "empty"),
        ("a,b,y\n1,2,0\n3,4,1\n", "no label is one of the data file's"),
        ("a,b,y\n1,2,No\n3,4,sí\n", "'No' looks like the data file's 'no'"),
        ("a,b,y\n1,2,no\n3,4,sн\n", "UTF-8"),
    ],
)
def test_a_fault_in_the_test_file_is_said_to_be_there(test, cause):
    with pytest.raises(InputError, match=f"in the test file, .*{cause}"):
        read("d.csv", "a,b,y\n5,2,sí\n3,4,no\n", test=saved("t.csv", test))


@pytest.mark.parametrize(
    ("labels", "test_labels", "rows"),
    [
        ("1 2 3+", "2 1", [[0, 1, 0], [1, 0, 0]]),
        ("1 2 3+", "2.0 +1", [[0, 1, 0], [1, 0, 0]]),
        ("9 10 9", "10 11+", [[0, 1], [0, 0]]),
        ("false maybe true", "true false", [[0, 0, 1], [1, 0, 0]]),
        ("false true true", "true maybe", [[0, 1], [0, 0]]),
    ],
)
def test_test_labels_find_their_class_whatever_else_their_column_holds(labels, test_labels, rows):
    training, test = (
        "a,y\n" + "".join(f"5,{y}\n" for y in v.split()) for v in (labels, test_labels)
    )
    data = read("d.csv", training, test=saved("t.csv", test)).for_many_classes()
    assert data.y_test.tolist() == rows
    assert data.y.tolist() == read("d.csv", training).for_many_classes().y.tolist()


def test_numbers_in_a_test_array_match_text_labels():
    data = Dataset(np.eye(3), ["1", "2", "3+"], X_test=np.eye(3)[:2], y_test=[2, 1])
    assert data.for_many_classes().y_test.tolist() == [[0, 1, 0], [1, 0, 0]]


def test_a_word_among_real_test_targets_is_refused():
    with pytest.raises(InputError, match="row 2 of the test set has 'x'"):
        Dataset(np.eye(2), [0.5, 2], X_test=np.eye(2), y_test=["1", "x"]).for_regression()


@pytest.mark.parametrize(
    "problem", ["problem=logistic problem.lam=0.1", "problem=softmax problem.lam=0.1"]
)
def test_a_class_that_training_lacks_is_always_an_error(problem):
    """The two rows of the class c lie on either side, so no coding as a or b could get both."""
    X, y = [[-1], [1]], ["a", "b"]
    tested = Dataset(X, y, X_test=X + X, y_test=["a", "b", "c", "c"])
    alone, row = (
        inline(*problem.split(), "solver=fista", data=data).iloc[0]
        for data in (Dataset(X, y), tested)
    )
    assert row.test_error == 0.5
    assert row.objective == alone.objective


@pytest.mark.parametrize(("y", "y_test"), [([0, 1], [1, -1]), ([-1, 1], [1, 0])])
def test_a_test_set_may_code_the_negative_class_as_zero_or_minus_one(y, y_test):
    data = Dataset(np.eye(2), y, X_test=np.eye(2), y_test=y_test)
    assert list(data.for_two_classes().y_test) == [1, -1]


def test_a_rare_class_in_the_test_rows_does_not_stop_the_sweep():
    saved("d.csv", "a,b,y\n" + 5 * "1,0,u\n0,1,v\n" + "-1,-1,rare\n")
    source = ("data=file", "data.path=d.csv", "data.split=0.3", "data.split_seed=0,1,2,3,4,5")
    trials = inline("problem=softmax", "problem.lam=0.01", "solver=fista", *source)
    assert set(trials.status) == {"solved"}
    assert set(trials.test_error) == {0, 1 / 3}


def test_a_split_leaves_two_classes_to_train_on():
    data = Dataset(np.arange(10.0)[:, None], ["rare"] + 9 * ["usual"])
    for seed in range(20):
        split = data.split(0.5, seed).for_two_classes()
        assert sorted(split.y) == [-1, 1, 1, 1, 1]
        assert sorted([*split.X[:, 0], *split.X_test[:, 0]]) == list(range(10))


def test_a_split_does_not_make_classes_too_many():
    data = Dataset(np.ones((120, 1)), np.arange(120) % 40).split(0.6, 0)
    assert data.for_many_classes().y.shape == (48, len(set(data.y)))


def test_a_split_that_leaves_no_rows_is_refused():
    with pytest.raises(InputError, match=r"data\.split=0\.9 leaves none of the 3 rows"):
        read("d.csv", CSV, split=0.9)
