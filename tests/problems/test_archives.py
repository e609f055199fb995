"""The names and containers that .mat and .npz files come with."""

from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat, savemat

from msbench import InputError
from msbench_problems.data.file import file
from support import inline, public

X, Y = np.array([[1.5, 0], [-2, 4.25], [0, 6]]), np.array([1.0, -1, 1])


def read(content, suffix="mat", **options):
    if suffix == "mat":
        savemat("d.mat", content)
    else:
        np.savez("d.npz", **content)
    return file(Path(f"d.{suffix}"), **options)


def cells(*values):
    return np.array(values, dtype=object)[:, None]


@pytest.mark.parametrize("suffix", ["mat", "npz"])
@pytest.mark.parametrize("names", ["X Y", "x y", "fea gnd", "data labels", "X_train Y_train"])
def test_the_usual_names_are_found(names, suffix):
    data = read(dict(zip(names.split(), (X, Y), strict=True)), suffix)
    assert (data.X.tolist(), data.y.tolist()) == (X.tolist(), Y.tolist())


def test_the_exact_name_wins_and_two_guesses_are_refused():
    assert list(read({"X": X, "y": Y, "Y": -Y}).y) == list(Y)
    with pytest.raises(InputError, match=r"it has X, Y, labels.*data\.arrays"):
        read({"X": X, "Y": Y, "labels": -Y})


def test_a_test_set_under_the_usual_names_gives_way_to_a_split():
    arrays = {"Xtrain": X, "ytrain": Y, "Xtest": 2 * X, "ytest": Y}
    assert read(arrays).X_test.tolist() == (2 * X).tolist()
    assert len(read(arrays, split=0.3).y_test) == 1


@pytest.mark.parametrize("names", ["X y", "X_test y_test"])
def test_a_test_file_may_name_its_arrays_either_way(names):
    np.savez("t.npz", **dict(zip(names.split(), (2 * X, Y), strict=True)))
    assert read({"X": X, "y": Y}, "npz", test=Path("t.npz")).X_test.tolist() == (2 * X).tolist()


def test_labels_in_a_cell_array_give_the_right_optimum():
    savemat("d.mat", {"X": [[1.0], [-1.0]], "y": cells("b", "a")})
    trials = inline("problem=svm", "problem.C=1", "solver=dual_cd", "data=file", "data.path=d.mat")
    assert trials.objective[0] == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("y", "labels"),
    [
        (cells("yes", "no", "yes").T, ["yes", "no", "yes"]),
        (np.array(["yes", "no ", "yes"]), ["yes", "no", "yes"]),
        (cells(10, 9, 10), [10, 9, 10]),
        (cells(1, "3+", 2), ["1", "3+", "2"]),
    ],
)
def test_matlab_labels(y, labels):
    assert read({"X": X, "y": y}).y.tolist() == labels


def test_an_empty_cell_is_a_missing_value():
    with pytest.raises(InputError, match=r"missing value.*row 2"):
        read({"X": X, "y": cells("a", "", "b")})


def test_the_fields_of_a_struct():
    assert read({"study": {"X": X, "Y": Y}}).X.tolist() == X.tolist()
    assert list(read({"s": {"X": X, "z": Y}}, arrays={"y": "s.z"}).y) == list(Y)


def test_samples_in_columns_are_turned_only_if_y_leaves_no_doubt():
    assert read({"X": X.T, "y": Y}).X.tolist() == X.tolist()
    assert read({"X": X[:2], "y": Y[:2]}).X.tolist() == X[:2].tolist()


def test_labels_as_bytes():
    assert list(read({"X": X, "y": np.array(["é".encode(), b"a", b"a"])}, "npz").y) == list("éaa")


@pytest.mark.parametrize(
    ("name", "shape", "classes"),
    [
        ("colon", (62, 2000), 2),
        ("groupData", (500, 100), 5),
        ("ORL", (400, 1024), 40),
        ("PCMAC", (1943, 3289), 2),
        ("Prostate-GE", (102, 5966), 2),
        ("TOX-171", (171, 5748), 4),
        ("warpPIE10P", (210, 2420), 10),
    ],
)
def test_public_files_need_no_option(name, shape, classes):
    path = public(f"{name}.mat")
    data = file(path).for_many_classes()
    assert (data.X.shape, data.y.shape[1]) == (shape, classes)
    assert np.array_equal(data.X, loadmat(path)["X"])
