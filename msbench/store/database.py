"""The SQLite file's format, and opening it safely."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from msbench.errors import InputError

FILE_NAME = "results.sqlite"
FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"msbn")

_SCHEMA = f"""
BEGIN IMMEDIATE;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};

-- Every trial that was ever run. Rows are never changed or deleted.
CREATE TABLE IF NOT EXISTS trials (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL,
    configuration TEXT NOT NULL,
    label TEXT NOT NULL,  -- The overrides that give this configuration, less the seed.
    problem TEXT NOT NULL,
    data TEXT,
    solver TEXT NOT NULL,
    seed INTEGER NOT NULL,
    parameters TEXT NOT NULL,  -- JSON, by config key
    status TEXT NOT NULL,
    message TEXT NOT NULL,
    time REAL,
    cpu_time REAL,
    steps INTEGER,
    objective REAL,
    lower_bound REAL,
    error REAL,
    metrics TEXT NOT NULL,  -- JSON, by name
    bound TEXT,
    peak_memory INTEGER,
    finished_at TEXT NOT NULL,
    provenance INTEGER NOT NULL REFERENCES provenance
);
CREATE INDEX IF NOT EXISTS trials_by_key ON trials (key);

-- The bulky parts of a trial.
CREATE TABLE IF NOT EXISTS details (
    trial INTEGER PRIMARY KEY REFERENCES trials,
    trace TEXT NOT NULL,  -- JSON, a list for each column
    traceback TEXT NOT NULL,
    output TEXT NOT NULL
);

-- For each configuration, the trial that the latest sweep ran or reused, and how that
-- sweep ranked it.
CREATE TABLE IF NOT EXISTS current (
    configuration TEXT PRIMARY KEY,
    trial INTEGER NOT NULL UNIQUE REFERENCES trials,
    rank TEXT NOT NULL,
    margin REAL NOT NULL
) WITHOUT ROWID;

-- Each study's latest verdicts.
CREATE TABLE IF NOT EXISTS studies (
    name TEXT PRIMARY KEY,
    claims TEXT NOT NULL,  -- JSON
    plots TEXT NOT NULL,  -- JSON
    trials TEXT NOT NULL  -- JSON: the ids that they were computed from
);

-- The state of the latest sweep.
CREATE TABLE IF NOT EXISTS sweep (id INTEGER PRIMARY KEY CHECK (id = 1), progress TEXT NOT NULL);

CREATE TABLE IF NOT EXISTS provenance (id INTEGER PRIMARY KEY, facts TEXT NOT NULL UNIQUE);
COMMIT;
"""


@contextmanager
def connect(folder: Path, create: bool = False) -> Iterator[sqlite3.Connection]:
    """A connection to a folder's results. Whatever is wrong with the file is an `InputError`."""
    path = folder / FILE_NAME
    if not create and not path.is_file():
        raise InputError(f"{folder} holds no results: there is no {FILE_NAME} in it.")
    try:
        # The default rollback journal, unlike WAL, is safe on network file systems.
        with closing(sqlite3.connect(path, timeout=60)) as connection:
            _check_format(connection, path, create)
            yield connection
    except sqlite3.DatabaseError as error:
        is_full = "disk" in str(error) and create
        resume = " Stored trials are safe: free some space, and run it again." * is_full
        raise InputError(
            f"cannot {'write' if create else 'read'} {path}: {error}.{resume}"
        ) from None


def _check_format(connection: sqlite3.Connection, path: Path, create: bool) -> None:
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if create and not (application or version or tables):
        connection.executescript(_SCHEMA)
    elif application != _APPLICATION_ID:
        raise InputError(f"{path} is not a results file of msbench.")
    elif version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, from a newer msbench; this one reads up to "
            f"version {FORMAT_VERSION}. Upgrade msbench, or choose another folder."
        )
