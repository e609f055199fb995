"""Delimited text, as spreadsheets, pandas, NumPy and R save it."""

import pandas as pd

from msbench import InputError
from msbench_problems.data._readers import columns, numbers, rows
from msbench_problems.data._readers.header import separate
from msbench_problems.data._readers.held_out import reading_test_file, with_test_set
from msbench_problems.dataset import Dataset


def read(
    content: str,
    test_content: str | None,
    target: int | str | list[int | str] | None,
    drop: list[int | str] | None,
    header: bool | None,
    decimal: numbers.Mark,
) -> Dataset:
    """Read a table and any test table. `target` and `drop` hold names, or positions from 0."""
    by_name = any(isinstance(one, str) for one in columns.listed(target) + columns.listed(drop))
    table = _cells(*separate(rows.split(content), header, needs_names=by_name))
    roles = columns.choose(table, target, drop)
    features, targets = roles.divide(table)
    mark = decimal or numbers.decimal_mark(pd.concat([features, targets], axis=1))
    data = _dataset(features, targets, mark, None)
    if test_content is None:
        return data
    with reading_test_file():
        table = _cells(*separate(rows.split(test_content), header, known=roles.names))
        features, targets = roles.divide(table)
        mark = decimal or numbers.decimal_mark(pd.concat([features, targets], axis=1), mark)
        return with_test_set(data, _dataset(features, targets, mark, data))


def _cells(names: list[str] | None, body: list[rows.Row]) -> pd.DataFrame:
    """The table's text, indexed by line number."""
    if not body:
        raise InputError("the file has a header, but no rows of data.")
    width = len(names) if names else rows.usual_count([len(row.cells) for row in body])
    for line, cells in body:
        if len(cells) != width:
            raise InputError(f"line {line} has {len(cells)} fields, where {width} are expected.")
    lines = [row.line for row in body]
    table = pd.DataFrame([row.cells for row in body], index=lines, columns=names, dtype=object)
    return columns.without_filler(table)


def _dataset(
    features: pd.DataFrame, targets: pd.DataFrame, mark: numbers.Mark, training: Dataset | None
) -> Dataset:
    """Parse the cells. A test file's labels are read as those of its `training` data were."""
    X = numbers.parse(features, mark)
    if targets.shape[1] > 1:
        y = numbers.parse(targets, mark)
    else:
        among_words = None if training is None else training.y.dtype.kind == "U"
        y = numbers.parse_target(targets, mark, among_words)
    return Dataset(X, y, target_name=columns.name_of(targets))
