"""`data=file`: a user's own data."""

import re
from pathlib import Path
from typing import Literal

from msbench import InputError, data
from msbench_problems.dataset import Dataset

_SVMLIGHT_ROW = re.compile(r"^\s*[-+.\deE]+\s+(qid:\d+\s+)?\d+:", re.MULTILINE)


@data
def file(
    path: Path,
    format: Literal["auto", "svmlight", "csv", "npz", "mat"] = "auto",
    target: int | str | list[int | str] | None = None,
    header: bool | None = None,
    decimal: Literal["point", "comma"] | None = None,
    arrays: dict[Literal["X", "y", "w_true", "X_test", "y_test"], str] | None = None,
    standardize: bool = False,
) -> Dataset:
    """An svmlight, CSV, .npz or .mat file. Text files may be .gz, .bz2 or .xz."""
    from msbench_problems.data._readers import archives, svmlight, table, text

    if path.stat().st_size == 0:
        raise InputError("the file is empty.")
    kind = path.suffix.lower()[1:] if format == "auto" else format
    if kind in ("npz", "mat"):
        _refuse("an archive of arrays", target=target, header=header, decimal=decimal)
        return archives.read(path, kind, arrays or {}).standardized(standardize)
    content = text.read(path)
    if kind == "svmlight" or (kind != "csv" and _SVMLIGHT_ROW.search(content, 0, 1_000_000)):
        _refuse("an svmlight file", target=target, header=header, decimal=decimal, arrays=arrays)
        return svmlight.read(content).standardized(standardize)
    _refuse("a table", arrays=arrays)
    return table.read(content, target, header, decimal).standardized(standardize)


def _refuse(kind: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"data.{name} does not apply to {kind}.")
