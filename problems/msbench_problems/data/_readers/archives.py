"""Named arrays in NumPy's .npz and MATLAB's .mat files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from msbench import InputError
from msbench_problems.conversion import as_matrix
from msbench_problems.data._readers import matlab
from msbench_problems.data._readers.held_out import reading_test_file, with_test_set
from msbench_problems.dataset import Dataset

#: The names that arrays commonly have, in lower case and without underscores.
_USUAL_NAMES = {
    "X": ("x", "xtrain", "trainx", "data", "features", "fea"),
    "y": ("y", "ytrain", "trainy", "target", "targets", "label", "labels", "gnd"),
    "X_test": ("xtest", "testx"),
    "y_test": ("ytest", "testy"),
}
_ROLES = ("X", "y", "w_true", "X_test", "y_test")
_SPARSE_MATRIX_PARTS = {"format", "shape", "data"}


def read(
    path: Path,
    kind: str,
    renamed: Mapping[Any, str],
    target: Any = None,
    test: Path | None = None,
    will_split: bool = False,
) -> Dataset:
    """Read an archive, whose `kind` is npz or mat.

    `renamed` gives the file's own names for X, y and the other arrays.
    """
    with _opened(path, kind) as archive:
        if set(archive) >= _SPARSE_MATRIX_PARTS:
            data = _with_target_column(scipy.sparse.load_npz(path), target)
        elif target is not None:
            raise InputError("data.target does not apply to an archive of arrays. See data.arrays.")
        else:
            names = _names(list(archive), renamed, find_test_set=test is None and not will_split)
            data = _dataset(archive, names, kind)
    if test is None:
        return data
    with reading_test_file(), _opened(test, kind) as archive:
        if set(archive) >= _SPARSE_MATRIX_PARTS:
            return with_test_set(data, _with_target_column(scipy.sparse.load_npz(test), target))
        return with_test_set(data, _dataset(archive, _test_names(list(archive), renamed), kind))


@contextmanager
def _opened(path: Path, kind: str) -> Iterator[Mapping[str, Any]]:
    """The arrays by name. Those of an .npz file are read when they are first used."""
    try:
        if kind == "mat":
            yield matlab.variables(path)
        else:
            with np.load(path, allow_pickle=False) as archive:
                yield archive
    except InputError:
        raise
    except Exception as error:  # A damaged archive raises nearly anything.
        raise InputError(f"the file is not a readable .{kind} file: {error}") from None


def _dataset(archive: Mapping[str, Any], names: dict[str, str], kind: str) -> Dataset:
    arrays = {role: archive[name] for role, name in names.items()}
    if kind == "mat":
        arrays = matlab.as_rows({role: matlab.plain(array) for role, array in arrays.items()})
    return Dataset(**arrays, target_name=names["y"])


def _names(present: list[str], renamed: Mapping[Any, str], find_test_set: bool) -> dict[str, str]:
    """The array for each role: the one that the user names, else the role's own or usual name."""
    names = {role: role for role in _ROLES if role in present} | dict(renamed)
    for role, name in renamed.items():
        if name not in present:
            raise _no_array(role, name, present)
    for role in ("X", "y"):
        if role not in names:
            found = _usually_named(role, [name for name in present if name not in names.values()])
            if len(found) != 1:
                raise _no_array(role, role, present)
            names[role] = found[0]
    if find_test_set:
        unused = [name for name in present if name not in names.values()]
        X_test, y_test = (
            [names[role]] if role in names else _usually_named(role, unused)
            for role in ("X_test", "y_test")
        )
        if len(X_test) == len(y_test) == 1:
            names |= {"X_test": X_test[0], "y_test": y_test[0]}
    return names


def _test_names(present: list[str], renamed: Mapping[Any, str]) -> dict[str, str]:
    """Find X and y in a test file, under the data file's names or those usual for a test set."""
    names = {}
    for role in ("X", "y"):
        exact = [name for name in (renamed.get(role), role) if name in present]
        found = (
            exact[:1] or _usually_named(f"{role}_test", present) or _usually_named(role, present)
        )
        if len(found) != 1:
            raise _no_array(role, renamed.get(role, role), present)
        names[role] = found[0]
    return names


def _usually_named(role: str, present: list[str]) -> list[str]:
    """The arrays that may have this role. A struct's field `data.X` goes by its last part."""
    return [
        name
        for name in present
        if name.rpartition(".")[2].lower().replace("_", "") in _USUAL_NAMES[role]
    ]


def _no_array(role: str, name: str, present: list[str]) -> InputError:
    return InputError(
        f"the file has no array '{name}'; it has {', '.join(present) or 'none'}. "
        f"Name the right one, as in 'data.arrays={{{role}:NAME}}'."
    )


def _with_target_column(matrix: Any, target: Any) -> Dataset:
    """Split the one matrix that `scipy.sparse.save_npz` writes into features and a target."""
    whole = as_matrix(matrix, "X")
    if not (isinstance(target, int) and -whole.shape[1] <= target < whole.shape[1]):
        raise InputError(
            "the file holds one sparse matrix. Say which of its columns is the target, as in "
            "data.target=-1 for the last."
        )
    target %= whole.shape[1]
    features = np.delete(np.arange(whole.shape[1]), target)
    return Dataset(whole[:, features], whole[:, [target]], target_name=f"column {target + 1}")
