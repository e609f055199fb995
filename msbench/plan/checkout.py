"""A revision of the user's repository, from which a plan takes its plugins and its packages."""

import json
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit


@dataclass(frozen=True)
class Checkout:
    """A private copy of a repository at one revision."""

    #: What the user called the revision, and its commit, which the working tree does not have.
    name: str
    commit: str | None
    #: The user's own folder, and the copy.
    root: Path
    tree: Path

    @cached_property
    def packages(self) -> list[Path]:
        """Its top, if that is a package, and each folder of it that this Python has installed."""
        installed = (f for f in _folders_installed_from() if f.is_relative_to(self.root))
        copies = sorted({self.tree, *(self._copy_of(folder) for folder in installed)})
        return list(filter(_is_package, copies))

    def lacks(self, path: Path) -> bool:
        """Whether a file of the working tree is absent from this revision."""
        return (
            path.is_relative_to(self.root) and path.is_file() and not self._copy_of(path).exists()
        )

    def relocated(self, path: Path) -> Path:
        """Give this revision's copy of a file of the repository. Any other file stays itself.

        A file that the revision lacks, such as a new wrapper, is copied from the working tree with
        any new modules beside it. What else it imports is still the revision's.
        """
        if self.lacks(path):
            self._copy_of(path).parent.mkdir(parents=True, exist_ok=True)
            for new in filter(self.lacks, [path, *path.parent.glob("*.py")]):
                self._copy_of(new).write_bytes(new.read_bytes())
        return self._copy_of(path) if path.is_relative_to(self.root) else path

    def _copy_of(self, path: Path) -> Path:
        return self.tree / path.relative_to(self.root)


def _folders_installed_from() -> Iterator[Path]:
    for package in metadata.distributions():
        origin = json.loads(package.read_text("direct_url.json") or "{}")
        if "dir_info" in origin:
            yield Path(unquote(urlsplit(origin["url"]).path)).resolve()


def _is_package(folder: Path) -> bool:
    project = folder / "pyproject.toml"
    try:
        settings = tomllib.loads(project.read_text()) if project.exists() else {}
    except tomllib.TOMLDecodeError:  # The build then fails, and says why.
        return True
    is_declared = "project" in settings or "build-system" in settings
    is_waived = settings.get("tool", {}).get("uv", {}).get("package") is False
    return (folder / "setup.py").exists() or (is_declared and not is_waived)
