"""The protocol between the harness and a guest, which docs/languages.md describes."""

import os
import struct
from collections.abc import Mapping
from enum import IntEnum
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

#: The environment variables with the paths of the pipes that a guest reads and writes.
REQUESTS, REPLIES = "MSBENCH_REQUESTS", "MSBENCH_REPLIES"
HEADER, _FIELD_HEADER = struct.Struct("<4d"), struct.Struct("<3d")
_TYPES = (np.dtype("u1"), np.dtype("<i4"), np.dtype("<f8"))

#: Flat arrays of one of the three types, by name. Text is an array of UTF-8 bytes.
Fields = Mapping[str, np.ndarray]


class Kind(IntEnum):
    """What a message says. The harness sends the first four."""

    LOAD = 1
    RUN = 2
    FETCH = 3
    STOP = 4
    READY = 5
    PAUSED = 6
    ENDED = 7
    ANSWER = 8
    DECLINED = 9
    FAILED = 10
    COMPILING = 11
    COMPILED = 12


class Message(NamedTuple):
    kind: float
    fields: Fields = MappingProxyType({})
    #: Two numbers, whose meaning depends on the kind.
    first: float = 0.0
    second: float = 0.0


class Channel:
    """One end of the two pipes. Reading raises `EOFError` once the other end has gone."""

    def __init__(self, reading: int, writing: int) -> None:
        self.reading, self.writing = reading, writing

    def send(self, message: Message) -> None:
        kind, fields, first, second = message
        os.write(self.writing, HEADER.pack(kind, len(fields), first, second))
        for name, values in fields.items():
            label, type_number = name.encode(), _TYPES.index(values.dtype)
            self._write(_FIELD_HEADER.pack(len(label), type_number, len(values)) + label)
            self._write(values.view("u1").data)

    def receive(self) -> Message:
        kind, count, first, second = HEADER.unpack(self._bytes(HEADER.size))
        fields = {}
        for _ in range(int(count)):
            size, type_number, length = map(
                int, _FIELD_HEADER.unpack(self._bytes(_FIELD_HEADER.size))
            )
            name = self._bytes(size).decode()
            fields[name] = np.empty(length, _TYPES[type_number])
            self._read_into(fields[name].view("u1").data)
        return Message(kind, fields, first, second)

    def _bytes(self, size: int) -> bytes:
        buffer = bytearray(size)
        self._read_into(memoryview(buffer))
        return bytes(buffer)

    def _read_into(self, rest: memoryview) -> None:
        while len(rest):
            if not (count := os.readv(self.reading, [rest])):
                raise EOFError
            rest = rest[count:]

    def _write(self, rest: bytes | memoryview) -> None:
        while len(rest):
            rest = rest[os.write(self.writing, rest) :]


def as_field(content: str | bytes) -> np.ndarray:
    raw = content.encode(errors="replace") if isinstance(content, str) else content
    return np.frombuffer(raw, "u1")


def text_of(field: np.ndarray) -> str:
    return field.tobytes().decode(errors="replace")
