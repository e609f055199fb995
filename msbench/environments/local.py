"""A package in a folder of the user's: which files are its source, and a clean copy of those."""

import shutil
from collections.abc import Iterator
from pathlib import Path

_OUTPUTS = ("build", "dist")


def stamps_of(path: Path) -> list[str]:
    """Describe a package's files, so that an edit to any of them leads to a new build."""
    files = _sources_in(path, is_top=True) if path.is_dir() else [path]
    return [f"{file} {file.stat().st_size} {file.stat().st_ctime_ns}" for file in files]


def copy_sources(folder: Path, target: Path) -> None:
    """Copy a package for its build, which would otherwise reuse, and leave, files in the folder."""
    target.mkdir(parents=True)
    for file in _sources_in(folder, is_top=True):
        (copy := target / file.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    if (folder / ".git").is_dir():  # Its version may come from git.
        (target / ".git").symlink_to(folder / ".git")


def _sources_in(folder: Path, is_top: bool) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if entry.is_file():
            yield entry
        elif entry.is_dir() and not _is_other(entry) and not (is_top and entry.name in _OUTPUTS):
            yield from _sources_in(entry, is_top=False)


def _is_other(folder: Path) -> bool:
    """Whether a folder is a tool's, an environment, a sweep's results, or a link upwards."""
    is_tools = folder.name.startswith((".", "__pycache__")) or folder.suffix == ".egg-info"
    marks = ("pyvenv.cfg", "conda-meta", "results.sqlite")
    is_loop = folder.parent.resolve().is_relative_to(folder.resolve())
    return is_tools or is_loop or any((folder / mark).exists() for mark in marks)
