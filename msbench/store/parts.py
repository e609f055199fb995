"""The table `parts`, in which each record that many trials share is stored once, as JSON."""

import dataclasses
import hashlib
import json
from functools import cache
from sqlite3 import Connection
from typing import Any, TypeVar

from pydantic import TypeAdapter

T = TypeVar("T")


def to_json(record: Any) -> str:
    """Write a record, or plain data, as JSON."""
    return json.dumps(record, default=_fields_of, separators=(",", ":"))


def from_json(cls: type[T], text: str) -> T:
    """Read a record of this type."""
    return _adapter(cls).validate_python(json.loads(text))  # type: ignore[arg-type]


class PartWriter:
    """Adds parts that the file does not have yet."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._shared: dict[Any, int] = {}

    def add(self, record: Any) -> int:
        """Store a record unless an equal one is there, and return its number."""
        text = to_json(record)
        digest = hashlib.blake2b(text.encode(), digest_size=16).digest()
        execute = self._connection.execute
        if found := execute("SELECT id FROM parts WHERE digest = ?", (digest,)).fetchone():
            return found[0]
        return execute("INSERT INTO parts VALUES (NULL, ?, ?)", (digest, text)).lastrowid or 0

    def add_shared(self, record: Any) -> int:
        """Store a hashable record that comes often, and remember its number."""
        if record not in self._shared:
            self._shared[record] = self.add(record)
        return self._shared[record]


class PartReader:
    """Reads each part once, so that all the records that share it share one object."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._read: dict[int, Any] = {}

    def get(self, cls: type[T], number: int) -> T:
        if number not in self._read:
            query = "SELECT content FROM parts WHERE id = ?"
            [text] = self._connection.execute(query, (number,)).fetchone()
            self._read[number] = from_json(cls, text)
        return self._read[number]


def _fields_of(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}


_adapter = cache(TypeAdapter)
