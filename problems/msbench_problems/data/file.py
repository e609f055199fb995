"""`data=file`: a user's own data."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt

from msbench import InputError, data
from msbench_problems.dataset import Dataset

Share = Annotated[float, Field(ge=0, lt=1)]
_SVMLIGHT_ROW = re.compile(r"^\s*[-+.\deE]+\s+(qid:\d+\s+)?\d+:", re.MULTILINE)


@data
def file(
    path: Path,
    format: Literal["auto", "svmlight", "csv", "parquet", "npz", "mat"] = "auto",
    target: int | str | list[int | str] | None = None,
    drop: list[int | str] | None = None,
    header: bool | None = None,
    decimal: Literal["point", "comma"] | None = None,
    arrays: dict[Literal["X", "y", "w_true", "X_test", "y_test"], str] | None = None,
    test: Path | None = None,
    split: Share = 0.0,
    split_seed: NonNegativeInt = 0,
    standardize: bool = False,
) -> Dataset:
    """An svmlight, CSV, Parquet, .npz or .mat file. Text files may be .gz, .bz2 or .xz."""
    options = {
        "target": target,
        "drop": drop,
        "header": header,
        "decimal": decimal,
        "arrays": arrays,
    }
    found = _read([path, test] if test else [path], format, options)
    dataset = replace(found[0], X_test=found[1].X, y_test=found[1].y) if test else found[0]
    return dataset.split(split, split_seed).standardized(standardize)


def _read(paths: list[Path], format: str, options: dict[str, Any]) -> list[Dataset]:
    from msbench_problems.data._readers import archives, parquet, svmlight, table, text

    if any(path.stat().st_size == 0 for path in paths):
        raise InputError("the file is empty.")
    kind = paths[0].suffix.lower()[1:] if format == "auto" else format
    if kind in ("npz", "mat"):
        arrays, target = _only(options, "an archive of arrays", "arrays", "target")
        return [archives.read(path, kind, arrays or {}, target) for path in paths]
    if kind in ("parquet", "pq"):
        return parquet.read(paths, *_only(options, "a Parquet file", "target", "drop"))
    contents = [text.read(path) for path in paths]
    if kind == "svmlight" or (kind != "csv" and _SVMLIGHT_ROW.search(contents[0], 0, 1_000_000)):
        _only(options, "an svmlight file")
        return svmlight.read(contents)
    return table.read(contents, *_only(options, "a table", "target", "drop", "header", "decimal"))


def _only(options: dict[str, Any], kind: str, *taken: str) -> list[Any]:
    for name, value in options.items():
        if value is not None and name not in taken:
            raise InputError(f"data.{name} does not apply to {kind}.")
    return [options[name] for name in taken]
