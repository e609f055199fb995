"""Open the results file safely, whichever format it has."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path

from msbench.errors import InputError
from msbench.store import formats
from msbench.store.files import replacing

FILE_NAME = "results.sqlite"
#: How long a reader waits for a writer, and how long a writer waits before it gives way.
_READER_MILLISECONDS, _WRITER_MILLISECONDS = 60_000, 100


class Locked(Exception):
    """Another program is reading or writing the file. Nothing was changed."""


@contextmanager
def reading(folder: Path) -> Iterator[sqlite3.Connection]:
    """Connect to a folder's results. A file of an older format is read through a converted copy."""
    path = folder / FILE_NAME
    if not path.is_file():
        raise InputError(f"{folder} holds no results: there is no {FILE_NAME} in it.")
    with _as_input_errors("read", path), _connect(path) as connection:
        if _format_of(connection, path) == formats.CURRENT:
            yield connection
        else:
            status = path.stat()
            copy = _converted_copy(path.resolve(), status.st_mtime_ns, status.st_size)
            with _connect(Path(copy.name, FILE_NAME)) as converted:
                yield converted


@contextmanager
def writing(folder: Path) -> Iterator[sqlite3.Connection]:
    """Connect to a folder's results, after creating or upgrading them. Hold its lock meanwhile."""
    path = folder / FILE_NAME
    with _as_input_errors("write", path):
        if not path.exists() or path.stat().st_size == 0:
            # The file gets its name last, so that a reader never meets it without its tables.
            with replacing(path.resolve()) as draft, _connect(draft) as connection:
                _create(connection, formats.CURRENT)
        with _connect(path) as connection:
            _check_whole(connection, path)
            is_outdated = _format_of(connection, path) < formats.CURRENT
        if is_outdated:
            _convert(path.resolve(), path.resolve())
        with _connect(path) as connection:
            yield connection


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    """Make changes that are all stored or all undone. It raises `Locked` before the first."""
    connection.execute(f"PRAGMA busy_timeout = {_WRITER_MILLISECONDS}")
    try:
        connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise Locked from None
        raise
    finally:
        connection.execute(f"PRAGMA busy_timeout = {_READER_MILLISECONDS}")
    with connection:
        yield connection


def _check_whole(connection: sqlite3.Connection, path: Path) -> None:
    """Refuse a damaged file, since writing to it could destroy what can still be recovered."""
    [finding] = connection.execute("PRAGMA quick_check(1)").fetchone()
    if finding != "ok":
        raise _damaged(path, finding.splitlines()[-1])


def _damaged(path: Path, finding: str) -> InputError:
    return InputError(
        f"{path} is damaged, or is not a results file ({finding}). It was left as it is. Restore "
        "it from a backup, try the `.recover` command of `sqlite3`, or choose another folder."
    )


def _convert(source: Path, target: Path) -> None:
    """Write a file in the current format, which takes the place of `target` once it is whole.

    Each step copies into a new file, so an interruption at any point leaves `source` as it was.
    """
    with _connect(source) as connection:
        versions = range(_format_of(connection, source), formats.CURRENT)
    drafts = [target.with_name(f".{target.name}.format-{version + 1}") for version in versions]
    try:
        for version, older, draft in zip(versions, [source, *drafts], drafts, strict=False):
            draft.unlink(missing_ok=True)  # A conversion that was killed may have left one.
            with _connect(older) as old, _connect(draft) as new:
                new.execute("PRAGMA journal_mode = OFF")
                _create(new, version + 1)
                with new:
                    formats.STEPS[version](old, new)
        shutil.copymode(source, drafts[-1])
        os.replace(drafts[-1], target)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)


@lru_cache(maxsize=8)
def _converted_copy(path: Path, modified: int, size: int) -> tempfile.TemporaryDirectory:
    """Convert a file into a folder that lasts while it is cached. The stamps key the cache."""
    folder = tempfile.TemporaryDirectory(prefix="msbench-")
    _convert(path, Path(folder.name, FILE_NAME))
    return folder


def _connect(path: Path) -> closing[sqlite3.Connection]:
    # The default rollback journal, unlike WAL, is safe on network file systems.
    return closing(sqlite3.connect(path, timeout=_READER_MILLISECONDS / 1000))


def _create(connection: sqlite3.Connection, version: int) -> None:
    header = f"PRAGMA application_id = {formats.APPLICATION_ID}; PRAGMA user_version = {version};"
    connection.executescript(f"BEGIN IMMEDIATE; {header} {formats.SCHEMAS[version]} COMMIT;")


def _format_of(connection: sqlite3.Connection, path: Path) -> int:
    query = "SELECT * FROM pragma_application_id, pragma_user_version"
    application, version = connection.execute(query).fetchone()
    if application != formats.APPLICATION_ID or version < 1:
        raise InputError(f"{path} is not a results file of msbench.")
    if version > formats.CURRENT:
        raise InputError(
            f"{path} has format version {version}, from a newer msbench; this one reads up to "
            f"version {formats.CURRENT}. Upgrade msbench, or choose another folder."
        )
    return version


@contextmanager
def _as_input_errors(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", None)
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise _damaged(path, str(error)) from None
        message = f"cannot {verb} {path}: {error}."
        if code == sqlite3.SQLITE_FULL:
            message += " Stored trials are safe: free some space, and run it again."
        raise InputError(message) from None
