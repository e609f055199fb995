"""Write a data file and read it back."""

from pathlib import Path

from msbench_problems.data.file import file


def saved(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


def read(name, content, **options):
    return file(saved(name, content), **options)
