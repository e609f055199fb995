"""The hash functions under every fingerprint."""

import hashlib
from pathlib import Path


def digest(*parts: str | bytes) -> str:
    """Hash a sequence of texts."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=16).hexdigest()


def file_digest(path: Path) -> str:
    """Hash the content of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
