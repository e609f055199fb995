"""The data source with which the study `speed` gives any file to any of its problems."""

from pathlib import Path

import numpy as np

from msbench import data
from msbench_problems import Dataset
from msbench_problems.data.file import file


@data
def halved_file(path: Path) -> Dataset:
    """A file, with the lower half of its first target's values set against the upper half.

    A target whose values mostly differ stays as it is, but for a shift, in a regression.
    """
    given = file(path)
    y = given.y if given.y.ndim == 1 else given.y[:, 0]
    values, ranks = np.unique(y, return_inverse=True)
    if y.dtype.kind == "f" and 2 * len(values) > len(y):
        return Dataset(given.X, y - np.median(y), latent=True)
    return Dataset(given.X, np.where(ranks < len(values) // 2, -1.0, 1.0))
