"""A file's text, whatever its compression and encoding."""

import lzma
import zlib
from io import BytesIO, TextIOWrapper
from pathlib import Path

import chardet
from fsspec.implementations.local import LocalFileSystem

from msbench import InputError


def read(path: Path) -> str:
    try:
        with LocalFileSystem().open(str(path), "rb", compression="infer") as file:
            raw = file.read()
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"the file cannot be read: {error}.") from None
    encoding = chardet.detect(raw)["encoding"]
    if encoding is None:
        raise InputError("the file is not text. Binary data can be read from .npz or .mat.")
    content = TextIOWrapper(BytesIO(raw), encoding, errors="replace").read()
    if not content.strip():
        raise InputError("the file is empty.")
    return content
