"""A file's text, whatever its compression and encoding."""

import lzma
import sys
import zlib
from io import BytesIO, TextIOWrapper
from pathlib import Path

import chardet
from fsspec.implementations.local import LocalFileSystem

from msbench import InputError

#: A table of numbers can pass for a mainframe's EBCDIC, which would garble even its digits.
_ENCODINGS = chardet.EncodingEra.ALL & ~chardet.EncodingEra.MAINFRAME


def read(path: Path) -> str:
    try:
        with LocalFileSystem().open(str(path), "rb", compression="infer") as file:
            raw = file.read()
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"the file cannot be read: {error}.") from None
    encoding = chardet.detect(raw, max_bytes=sys.maxsize, encoding_era=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError("the file is not text. Binary data can be read from .npz or .mat.")
    # An escape, unlike a replacement character, keeps different labels different.
    content = TextIOWrapper(BytesIO(raw), encoding, errors="backslashreplace").read()
    if not content.strip():
        raise InputError("the file is empty.")
    return content
