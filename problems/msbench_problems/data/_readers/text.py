"""A file's text, whatever its compression and encoding."""

import lzma
import zlib
from pathlib import Path

from charset_normalizer import from_bytes
from fsspec.implementations.local import LocalFileSystem

from msbench import InputError


def read(path: Path) -> str:
    try:
        with LocalFileSystem().open(str(path), "rb", compression="infer") as file:
            decoded = from_bytes(file.read()).best()
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"the file cannot be read: {error}.") from None
    content = str(decoded or "\0").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in content:
        raise InputError("the file is not text. Binary data can be read from .npz or .mat.")
    if not content.strip():
        raise InputError("the file is empty.")
    return content
