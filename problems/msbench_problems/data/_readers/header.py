"""Find a table's column names: in its first row, in a comment above it, or nowhere."""

from collections.abc import Collection, Hashable

import numpy as np

from msbench import InputError
from msbench_problems.arrays import Array
from msbench_problems.data._readers import numbers
from msbench_problems.data._readers.columns import TARGET_NAMES
from msbench_problems.data._readers.rows import SEPARATORS, Row, Rows, cells_of

_SAMPLE_ROWS = 50


def separate(
    table: Rows,
    header: bool | None,
    needs_names: bool = False,
    known: Collection[Hashable] | None = None,
) -> tuple[list[str] | None, list[Row]]:
    """The names, if there are any, and the rows of data.

    `header` is the user's word on whether there are names, and `needs_names` says that an option
    refers to one. For a test file, `known` holds the data file's columns, which settle whether a
    first row of numbers is a header.
    """
    if header is False:
        return None, table.rows
    first = [cell.strip() for cell in table.rows[0].cells]
    below = [row.cells for row in table.rows[1:] if len(row.cells) == table.width]
    repeats_known = known is not None and set(known) <= set(first)
    if not repeats_known and not _is_words(first, below, table):
        like_names = _numbers_look_like_names(first, below)
        commented = _names_in_comments(table, known)
        if commented and not (header and like_names):
            return commented, table.rows
        is_settled = header or needs_names or (like_names and _has_a_name(first, below))
        if not is_settled:
            if known is not None or not like_names:
                return None, table.rows
            raise InputError(
                f"the first row reads {', '.join(first[:3])}, ..., which may be column names "
                "or data. Say which with data.header=true or data.header=false."
            )
    if first[0].startswith("#") and first[0][1:2].isalpha():
        # The header is a comment without a space, such as `#y, a`.
        first = [name.rstrip(",") for name in (first[0][1:], *first[1:])]
    if len(first) == table.width - 1:
        first.insert(0, "")  # R leaves out the header of its column of row names.
    return first, table.rows[1:]


def _is_words(first: list[str], below: list[list[str]], table: Rows) -> bool:
    """Whether the first row is plainly a header: mostly words where the other rows have numbers."""
    width = table.width
    if len(first) == width - 1 and not numbers.is_number(first[-1]):
        return True
    if first[:3] == ["", "0", "1"]:
        return True  # These are pandas's numbered columns, after its unnamed index.
    if table.separator == " " and first == [str(k) for k in range(width - 1)]:
        return bool(below) and below[0][0] == "0"  # Between spaces, that empty name is lost.
    over_numbers = [cell for j, cell in enumerate(first[:width]) if _holds_numbers(below, j)]
    if not over_numbers:
        return not any(map(numbers.is_number, first))
    return sum(map(_is_word, over_numbers)) > sum(map(numbers.is_number, over_numbers))


def _names_in_comments(table: Rows, known: Collection[Hashable] | None) -> list[str] | None:
    """The last comment with a name for each column, as `numpy.savetxt` writes its header."""
    for comment in reversed(table.comments):
        # That header is the user's own text, so its separator may differ from the table's.
        separator = next((one for one in SEPARATORS if one in comment), " ")
        names = [name.strip() for name in cells_of(comment, separator)]
        if len(names) != table.width:
            continue
        if TARGET_NAMES & {name.lower() for name in names}:
            return names
        is_sentence = separator == " " and table.separator != " "
        is_data = 2 * sum(map(_is_word, names)) <= len(names)
        is_unrelated = known is not None and not set(names) <= set(known)
        if not (is_sentence or is_data or is_unrelated):
            return names
    return None


def _numbers_look_like_names(first: list[str], below: list[list[str]]) -> bool:
    """Whether the first row's numbers are positions, wavelengths or years rather than a sample."""
    places = [j for j, cell in enumerate(first) if numbers.is_number(cell)]
    if not below or len(first) != len(below[0]) or not places:
        return False
    words = [j for j, cell in enumerate(first) if _is_word(cell)]
    for j in words:
        is_label, is_target_name = _is_label(first[j], below, j), first[j].lower() in TARGET_NAMES
        if is_label != is_target_name:  # Only `y` above `y` and `n` is both, and proves nothing.
            return is_target_name
    if _are_positions(first, places, has_word=bool(words) and len(below) > 2):
        return True
    sample = [first, *below[:_SAMPLE_ROWS]]
    values = np.array([[numbers.value_of(row[j]) for j in places] for row in sample], float)
    values[np.isinf(values)] = np.nan  # The parser reports these, with their line.
    if len(places) < 2 or np.isnan(values[0]).any():
        return False
    # The target's column, at either end, may be headed by any number.
    parts = (values, values[:, 1:], values[:, :-1])
    return _lies_apart(values) or any(map(_only_first_row_is_sequence, parts))


def _are_positions(first: list[str], places: list[int], has_word: bool) -> bool:
    """Whether the cells at these places number the columns, as pandas's 0, 1, 2, ... do."""
    cells, count = [first[j] for j in places], len(places)
    from_zero, from_one = ([str(start + k) for k in range(count)] for start in (0, 1))
    if count > 2:
        # A target that was joined to the features has the position 0 again.
        return cells in (from_zero, [*from_zero[:-1], "0"]) or (has_word and cells == from_one)
    return first[:count] == from_zero and (count == 2 or has_word)


def _lies_apart(values: Array) -> bool:
    """Whether the first row is all different numbers, most of them far from their columns'."""
    first, rest = values[0], values[1:]
    low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
    # One or two rows say little of a column's range, so their size stands in for it.
    margin = 3 * (high - low) if len(rest) > 2 else 10 * np.maximum(np.abs(low), np.abs(high))
    apart = (first < low - margin) | (first > high + margin)
    return len(set(first)) == len(first) and 2 * int(apart.sum()) > len(first)


def _only_first_row_is_sequence(values: Array) -> bool:
    """Whether the first row rises or falls with a regularity that the other rows lack."""
    rows, length = values.shape
    steps = np.diff(values, axis=1)
    ordered: Array = np.all(steps > 0, axis=1) | np.all(steps < 0, axis=1)
    if length < 3 or not ordered[0]:
        return False
    even = ordered & np.isclose(steps, steps[:, :1]).all(axis=1)
    whole = values == np.round(values)
    alone_even = length >= 4 and even[0] and 2 * np.count_nonzero(even[1:]) < rows - 1
    alone_ordered = length >= 8 and not ordered[1:].any()
    alone_whole = rows > 3 and whole[0].all() and 2 * (~whole[1:]).all(axis=0).sum() > length
    return bool(alone_even or alone_ordered or alone_whole)


def _has_a_name(first: list[str], below: list[list[str]]) -> bool:
    """Whether a word in the first row can only be a name, as in `400,410,420,protein`."""
    return any(
        cell.lower() in TARGET_NAMES or _holds_numbers(below, j)
        for j, cell in enumerate(first)
        if _is_word(cell) and not _is_label(cell, below, j)
    )


def _is_label(word: str, below: list[list[str]], j: int) -> bool:
    """Whether column j has the word again, or has the `n` that goes with a `y`."""
    column = {row[j].strip() for row in below}
    return word in column or (word in ("y", "Y") and not column.isdisjoint(("n", "N")))


def _holds_numbers(rows: list[list[str]], j: int) -> bool:
    return any(numbers.is_number(row[j]) for row in rows[:_SAMPLE_ROWS])


def _is_word(cell: str) -> bool:
    is_gap = cell in numbers.MISSING or cell in numbers.SPREADSHEET_ERRORS
    return not is_gap and not numbers.is_number(cell)
