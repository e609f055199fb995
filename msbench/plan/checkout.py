"""A revision of the user's repository, from which a plan takes its plugins and its package."""

import tomllib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Checkout:
    """A private copy of a repository at one revision."""

    #: What the user called the revision, and its commit, which the working tree does not have.
    name: str
    commit: str | None
    #: The user's own folder, and the copy.
    root: Path
    tree: Path

    @property
    def is_package(self) -> bool:
        project = self.tree / "pyproject.toml"
        try:
            settings = tomllib.loads(project.read_text()) if project.exists() else {}
        except tomllib.TOMLDecodeError:  # The build then fails, and says why.
            return True
        is_declared = "project" in settings or "build-system" in settings
        is_waived = settings.get("tool", {}).get("uv", {}).get("package") is False
        return (self.tree / "setup.py").exists() or (is_declared and not is_waived)

    def relocated(self, path: Path) -> Path:
        """Give this revision's copy of a file of the repository. Any other file stays itself.

        A file that the revision lacks, such as a new wrapper, is copied from the working tree, so
        that what it imports is still the revision's.
        """
        if not path.is_relative_to(self.root):
            return path
        copy = self.tree / path.relative_to(self.root)
        if not copy.exists() and path.is_file():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(path.read_bytes())
        return copy
