import bz2
import gzip
import lzma
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.io import savemat

from msbench import InputError
from msbench_problems.arrays import dense
from msbench_problems.data.file import file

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
    "zipped.csv.gz": gzip.compress(CSV.encode()),
    "svmlight": SVMLIGHT,
    "zero-based": "1 0:1.5\n-1 0:-2 1:4.25\n1 1:6\n",
    "commented.txt": "# note\n\n1 qid:1 1:1.5 # x\r\n-1 qid:1 1:-2 2:4.25\r\n1 qid:2 2:6",
    "bom.svm": SVMLIGHT.encode("utf-8-sig"),
    "svm.gz": gzip.compress(SVMLIGHT.encode()),
    "svm.bz2": bz2.compress(SVMLIGHT.encode()),
    "svm.xz": lzma.compress(SVMLIGHT.encode()),
}


def read(name, content, **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return file(Path(name), **options)


def assert_clean(data):
    np.testing.assert_array_equal(dense(data.X), X)
    np.testing.assert_array_equal(data.for_two_classes().y, Y)


@pytest.mark.parametrize("name", SAME)
def test_every_spelling_gives_the_same_data(name):
    assert_clean(read(name, SAME[name]))


@pytest.mark.parametrize("target", ["y", 0, -3])
def test_the_target_by_name_or_position(target):
    assert_clean(read("first.csv", "y,a,b\n1,1.5,0\n-1,-2,4.25\n1,0,6\n", target=target))


def test_options_settle_what_is_ambiguous():
    assert_clean(read("numbered.csv", "0,1,2\n" + BODY, header=True))
    text = "a;y\n1,234;1\n5,678;2\n"
    assert list(read("c.csv", text, decimal="comma").X[:, 0]) == [1.234, 5.678]
    assert list(read("c.csv", text, decimal="point").X[:, 0]) == [1234, 5678]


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
        ("a.csv", "1\n2\n3\n", "column"),
        ("a.svm", SVMLIGHT + "1 2:x\n", "line 4"),
        ("a.svm", SVMLIGHT + "1 2:nan\n", "NaN.*row 4"),
        ("a.svm", SVMLIGHT + "1 99999999999:1\n", "line 4"),
        ("a.gz", b"not gzip", "cannot be read"),
        ("a.bin", bytes(range(256)), "not text"),
        ("a.npz", b"junk", "not a readable .npz"),
        ("a.mat", b"junk", "not a readable .mat"),
    ],
)
def test_bad_files_name_the_cause(name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(name, content)
