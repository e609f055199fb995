"""`data=file`: a user's own data."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt

from msbench import InputError, data
from msbench_problems.dataset import Dataset
from msbench_problems.labels import Classes

Share = Annotated[float, Field(ge=0, lt=1)]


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
    classes: Classes = None,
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
    dataset = _read(path, test, format, options, will_split=split > 0)
    return dataset.with_classes(classes).split(split, split_seed).standardized(standardize)


def _read(
    path: Path, test: Path | None, format: str, options: dict[str, Any], will_split: bool
) -> Dataset:
    from msbench_problems.data._readers import archives, parquet, svmlight, table, text
    from msbench_problems.data._readers.held_out import reading_test_file

    if path.stat().st_size == 0:
        raise InputError("the file is empty.")
    kind = path.suffix.lower()[1:] if format == "auto" else format
    if kind in ("npz", "mat"):
        arrays, target = _applicable_options(options, "an archive of arrays", "arrays", "target")
        return archives.read(path, kind, arrays or {}, target, test, will_split)
    if kind in ("parquet", "pq"):
        target, drop = _applicable_options(options, "a Parquet file", "target", "drop")
        return parquet.read(path, test, target, drop)
    content = text.read(path)
    with reading_test_file():
        test_content = None if test is None else text.read(test)
    if kind == "svmlight" or (format == "auto" and svmlight.matches(content)):
        _applicable_options(options, "an svmlight file")
        return svmlight.read(content, test_content)
    taken = _applicable_options(options, "a table", "target", "drop", "header", "decimal")
    return table.read(content, test_content, *taken)


def _applicable_options(options: dict[str, Any], kind: str, *taken: str) -> list[Any]:
    """Return the values of the options that this kind of file takes, and refuse any others."""
    for name, value in options.items():
        if value is not None and name not in taken:
            raise InputError(f"data.{name} does not apply to {kind}.")
    return [options[name] for name in taken]
