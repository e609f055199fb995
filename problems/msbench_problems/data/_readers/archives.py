"""Named arrays in NumPy's .npz and MATLAB's .mat files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from msbench import InputError
from msbench_problems.dataset import Dataset

_REQUIRED, _OPTIONAL = ("X", "y"), ("w_true", "X_test", "y_test")


def read(path: Path, kind: str, renamed: Mapping[Any, str], target: Any = None) -> Dataset:
    """`renamed` gives the file's own names for X, y and the optional arrays."""
    names = {role: renamed.get(role, role) for role in (*_REQUIRED, *_OPTIONAL)}
    try:
        archive = scipy.io.loadmat(path) if kind == "mat" else np.load(path, allow_pickle=False)
        present = [name for name in archive.keys() if not name.startswith("__")]  # noqa: SIM118
        arrays = {role: archive[name] for role, name in names.items() if name in present}
        sparse = scipy.sparse.load_npz(path) if {"format", "shape", "data"} <= {*present} else None
    except NotImplementedError:
        raise InputError("MATLAB 7.3 files are not read. Save it with save(..., '-v7').") from None
    except Exception as error:  # A damaged archive raises nearly anything.
        raise InputError(f"the file is not a readable .{kind} file: {error}") from None
    if sparse is not None:
        return _with_target_column(sparse, target)
    if target is not None:
        raise InputError("data.target does not apply to an archive of arrays. See data.arrays.")
    for role in (*_REQUIRED, *renamed):
        if role not in arrays:
            raise InputError(
                f"the file has no array '{names[role]}'; it has {', '.join(present) or 'none'}. "
                f"Name the right one, as in 'data.arrays={{{role}:NAME}}'."
            )
    return Dataset(**arrays, target_name=names["y"])


def _with_target_column(matrix: Any, target: Any) -> Dataset:
    """What `scipy.sparse.save_npz` writes is one matrix."""
    whole = Dataset(matrix, np.broadcast_to(0.0, matrix.shape[0])).X
    if not (isinstance(target, int) and -whole.shape[1] <= target < whole.shape[1]):
        raise InputError(
            "the file holds one sparse matrix. Say which of its columns is the target, as in "
            "data.target=-1 for the last."
        )
    target %= whole.shape[1]
    features = np.delete(np.arange(whole.shape[1]), target)
    return Dataset(whole[:, features], whole[:, [target]], target_name=f"column {target + 1}")
