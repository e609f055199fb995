import bz2
import gzip
import lzma
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.io import savemat

from data_files import read
from msbench import InputError
from msbench_problems import Dataset
from msbench_problems.arrays import dense
from msbench_problems.data.file import file
from support import command, inline

X, Y = np.array([[1.5, 0], [-2, 4.25], [0, 6]]), np.array([1.0, -1, 1])
CSV = "a,b,y\n1.5,0,1\n-2,4.25,-1\n0,6,1\n"
BODY = CSV.partition("\n")[2]
SVMLIGHT = "+1 1:1.5\n-1 1:-2 2:4.25\n1 2:6\n"
SAME = {
    "clean.csv": CSV,
    "no-header.csv": BODY,
    "tabs.tsv": CSV.replace(",", "\t"),
    "spaces.txt": CSV.replace(",", "   "),
    "padded.csv": CSV.replace(",", ", "),
    "semicolons.csv": CSV.replace(",", ";").replace(".", ","),
    "minus.csv": CSV.replace("-", "−"),
    "numpy.txt": "# a b y\n" + BODY.replace(",", " "),
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "bom.csv": BODY.encode("utf-8-sig"),
    "utf16.csv": CSV.encode("utf-16"),
    "latin.csv": CSV.replace("a,", "durée,").encode("cp1252"),
    "title.csv": "Measurements,,\n,,\n" + CSV + ",,\n\n",
    "trailing.csv": CSV.replace("\n", ",\n"),
    "pandas.csv": ",a,b,y\n0,1.5,0,1\n1,-2,4.25,-1\n2,0,6,1\n",
    "numbered.csv": ",0,1,2\n0,1.5,0,1\n1,-2,4.25,-1\n2,0,6,1\n",
    "r.csv": '"","a","b","y"\n"1",1.5,0,1\n"2",-2,4.25,-1\n"3",0,6,1\n',
    "r.txt": '"a" "b" "y"\n"1" 1.5 0 1\n"2" -2 4.25 -1\n"3" 0 6 1\n',
    "words.csv": "1.5,0,yes\n-2,4.25,no\n0,6,yes\n",
    "details.csv": "Exported by,Ann\nRows,3\n\n" + CSV,
    "padded-details.csv": "Exported by,Ann,\nRows,3,\n" + CSV,
    "title.txt": "Results of the second run\n" + CSV.replace(",", " "),
    "groups.csv": "inputs,,output\n" + CSV,
    "excel.csv": "sep=;\n" + CSV.replace(",", ";"),
    "ends.csv": "a,b,y\n" + BODY.replace("\n", ",\n"),
    "header-end.csv": "a,b,y,\n" + BODY,
    "comments.csv": '# a 5" disk\n' + CSV.replace("\n-2", "\n#checked\n# twice,a,b\n-2"),
    "commented-row.csv": "# 9,9,9\n" + BODY,
    "resaved.csv": "Unnamed: 0.1,Unnamed: 0,a,b,y\n0,0,1.5,0,1\n1,1,-2,4.25,-1\n2,2,0,6,1\n",
    "bar-in-label.csv": "a,b,y\n1.5,0,yes\n-2,4.25,no|never\n0,6,yes\n",
    "zipped.csv.gz": gzip.compress(CSV.encode()),
    "svmlight": SVMLIGHT,
    "zero-based": "1 0:1.5\n-1 0:-2 1:4.25\n1 1:6\n",
    "commented.txt": "# note\n\n1 qid:1 1:1.5 # x\r\n-1 qid:1 1:-2 2:4.25\r\n1 qid:2 2:6",
    "bom.svm": SVMLIGHT.encode("utf-8-sig"),
    "svm.gz": gzip.compress(SVMLIGHT.encode()),
    "svm.bz2": bz2.compress(SVMLIGHT.encode()),
    "svm.xz": lzma.compress(SVMLIGHT.encode()),
}


def assert_clean(data):
    np.testing.assert_array_equal(dense(data.X), X)
    np.testing.assert_array_equal(data.for_two_classes().y, Y)


@pytest.mark.parametrize("name", SAME)
def test_every_spelling_gives_the_same_data(name):
    assert_clean(read(name, SAME[name]))


@pytest.mark.parametrize("target", ["y", 0, -3])
def test_the_target_by_name_or_position(target):
    assert_clean(read("first.csv", "y,a,b\n1,1.5,0\n-1,-2,4.25\n1,0,6\n", target=target))


def test_a_target_that_is_not_last_is_not_taken_for_a_feature():
    with pytest.raises(InputError, match=r"'Label' or the last one, 'b'.*data\.target"):
        read("first.csv", "Label,a,b\n1,1.5,0\n-1,-2,4.25\n1,0,6\n")


def test_options_settle_what_is_ambiguous():
    assert_clean(read("numbered.csv", "0,1,2\n" + BODY, header=True))
    text = "a;y\n1,234;1\n5,678;2\n"
    assert list(read("c.csv", text, decimal="comma").X[:, 0]) == [1.234, 5.678]
    assert list(read("c.csv", text, decimal="point").X[:, 0]) == [1234, 5678]


@pytest.mark.parametrize(
    "cells",
    [
        ("72,000", "1,234,567.5", "0.25"),
        ("72.000", "1.234.567,5", "0,25"),
        ("72\u00a0000", "1\u202f234\u202f567,5", "0,25"),
        ("72'000", "1'234'567.5", "0.25"),
    ],
)
def test_thousands_are_read_when_the_file_shows_its_decimal_mark(cells):
    data = read("d.csv", "a;y\n" + "".join(f"{cell};1\n" for cell in cells))
    assert list(data.X[:, 0]) == [72000, 1234567.5, 0.25]


def test_svmlight_rows_of_over_a_megabyte():
    row = "1 " + " ".join(f"{j}:0.5" for j in range(1, 120_001)) + "\n"
    assert read("wide", 2 * row).X.shape == (2, 120_000)


def test_times_of_day_do_not_make_a_table_svmlight():
    times = ["when", "2024-01-31 12:30", "2024-01-31 12:31:05", "2024-02-01 08:00"]
    text = "".join(f"{time},{row}\n" for time, row in zip(times, CSV.split(), strict=True))
    assert_clean(read("d.csv", text, drop=["when"]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252", "mac-roman"])
def test_labels_that_first_differ_late_in_the_file_stay_different(encoding):
    text = "a,y\n" + f"0.{'5' * 100},tea\n" * 2500 + "1,café\n2,cafè\n"
    data = read("d.csv", text.encode(encoding))
    assert len(set(data.y)) == 3
    if encoding.startswith("utf"):
        assert list(data.y[-2:]) == ["café", "cafè"]


def test_japanese_labels_from_windows_do_not_garble_the_numbers():
    data = read("d.csv", ("年齢,b,y\n" + "1.5,2,猫\n3,4,犬\n" * 200).encode("cp932"))
    assert data.X[:2].tolist() == [[1.5, 2], [3, 4]]
    assert len(set(data.y)) == 2


def test_an_accent_is_the_same_however_it_is_stored():
    data = read("d.csv", "dure\u0301e,a\ncafe\u0301,1\ncaf\u00e9,5\ntea,2\n", target="dur\u00e9e")
    assert list(data.y) == ["café", "café", "tea"]


def test_labels_may_mix_numbers_and_text():
    data = read("d.csv", "a,y\n5,1\n3,2\n8,3+\n4,1.0\n")
    assert data.for_many_classes().y.argmax(axis=1).tolist() == [0, 1, 2, 0]
    with pytest.raises(InputError, match=r"'3\+' in row 3"):
        data.for_regression()


def test_a_word_among_real_targets_is_refused_with_its_row():
    with pytest.raises(InputError, match=r"'n\.d\.' in row 3"):
        read("d.csv", "a;y\n5;1,5\n3;2,25\n8;n.d.\n").for_regression()


def test_labels_with_underscores_are_text():
    assert list(read("d.csv", "a,y\n5,1_11\n3,11_1\n").y) == ["1_11", "11_1"]


def test_archives_with_other_names_and_a_test_set():
    np.savez("d.npz", X=X, y=Y, w_true=[1, 2])
    assert_clean(file(Path("d.npz")))
    savemat("d.mat", {"A": sp.csc_array(X), "y": Y[:, None], "B": X[:2], "y_test": Y[:2]})
    data = file(Path("d.mat"), arrays={"X": "A", "X_test": "B"})
    assert_clean(data)
    assert sp.issparse(data.X)
    assert data.X_test.shape == (2, 2)
    with pytest.raises(InputError, match="no array 'X'; it has A, y, B"):
        file(Path("d.mat"))


def test_pickles_are_not_loaded():
    np.savez("d.npz", X=np.array([[{}]], dtype=object), y=[1])
    with pytest.raises(InputError, match="allow_pickle"):
        file(Path("d.npz"))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", "\n \n", "empty"),
        ("a.csv", "a,b,y\n", "no rows"),
        ("a.csv", CSV.replace("4.25", ""), r"row 2 \(line 3\), column 'b' has a missing"),
        ("a.csv", CSV.replace("4.25", "inf"), "line 3.*infinite"),
        ("a.csv", CSV.replace("4.25", "x"), "line 3.*'x', which is not a number"),
        ("a.csv", BODY.replace("1.5", "x"), "line 1.*not a number"),
        ("a.csv", CSV.replace("-2", "#DIV/0!"), "line 3.*not a number"),
        ("a.csv", CSV.replace("-1", "NA"), "line 3.*missing"),
        ("a.csv", CSV + 40 * BODY + "1,2\n" + BODY, "line 125 has 2 fields"),
        ("a.csv", CSV + "1,2\n", "line 5 has 2 fields"),
        ("a.csv", "0,1,2\n" + BODY, "data.header"),
        ("a.csv", "a;y\n1,234;1\n5,678;2\n", "data.decimal"),
        ("a.csv", "a;y\n1.234;1,5\n5.678;2\n", "'1.234' the point.*data.decimal"),
        ("a.csv", "a;y\n0.25;1,5\n3;2\n", "line 2.*decimal comma"),
        ("a.csv", CSV.replace("4.25", "2024_01"), "line 3.*'2024_01', which is not a number"),
        ("a.csv", CSV.replace("-1", "#VALUE!"), "line 3.*spreadsheet's error"),
        ("a.csv", CSV + "1,2,None\n", "line 5.*missing"),
        ("a.csv", "NA,NA,1\n" + BODY, "line 1.*missing"),
        ("a.csv", "1\n2\n3\n", "column"),
        ("a.svm", SVMLIGHT + "1 2:x\n", "line 4"),
        ("a.svm", SVMLIGHT + "1 2:nan\n", "NaN.*row 4"),
        ("a.svm", SVMLIGHT + "1 99999999999:1\n", "line 4"),
        ("a.svm", SVMLIGHT + "1 2000000000:1\n", "declares the shape"),
        ("a.csv", "id,a,y\n1,5,0\n2,7,1\n3,4,0\n", "data.drop"),
        ("a.parquet", b"junk", "not a readable Parquet"),
        ("a.gz", b"not gzip", "cannot be read"),
        ("a.bin", bytes(range(256)), "not text"),
        ("a.npz", b"junk", "not a readable .npz"),
        ("a.mat", b"junk", "not a readable .mat"),
    ],
)
def test_bad_files_name_the_cause(name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(name, content)


def test_parquet_and_a_scipy_sparse_matrix():
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": ["yes", "no", "yes"]}, index=[7, 8, 9])
    table.to_parquet("d.parquet")
    assert_clean(file(Path("d.parquet")))
    sp.save_npz("d.npz", sp.csr_array(np.c_[Y, X]))
    assert_clean(file(Path("d.npz"), target=0))
    with pytest.raises(InputError, match=r"data\.target"):
        file(Path("d.npz"))


def test_a_test_file_is_aligned_with_the_data_file():
    Path("t.svm").write_text("1 1:3\n")
    assert read("d.svm", SVMLIGHT, test=Path("t.svm")).X_test.toarray().tolist() == [[3, 0]]
    Path("t.csv").write_text("id,y,b,a\n1,1,5,4\n")
    named = "id,a,b,y\n1,1.5,0,1\n2,-2,4.25,-1\n3,0,6,1\n"
    data = read("d.csv", named, test=Path("t.csv"), drop=["id"])
    assert_clean(data)
    assert data.X_test.tolist() == [[4, 5]]


def test_a_split_is_seeded_and_keeps_rows_with_their_targets():
    rows = "".join(f"{k},{2 * k}\n" for k in range(5, 25))
    first, again, other = (read("d.csv", rows, split=0.25, split_seed=seed) for seed in (0, 0, 1))
    assert (len(first.y), len(first.y_test)) == (15, 5)
    assert (
        list(first.y_test)
        == list(again.y_test)
        == list(2 * first.X_test[:, 0])
        != list(other.y_test)
    )
    assert not set(first.y) & set(first.y_test)


@pytest.mark.slow
def test_the_run_says_what_it_read():
    Path("d.csv").write_text(CSV)
    said = command("run", "problem=svm", "data=file", "data.path=d.csv", "solver=dual_cd").stderr
    assert "Read d.csv: 3 × 2, dense, 66.67% nonzero; target 'y': classes -1 (1), 1 (2)" in said


def test_arrays_from_python_are_keyed_by_their_content():
    runs = [inline("solver=cd", "problem.lam=1", data=Dataset([[1.0]], [y])) for y in (2, 2, 3)]
    assert [run.objective[0] for run in runs] == [1.5, 1.5, 2.5]
    assert [run.trial[0] for run in runs] == [1, 1, 2]
