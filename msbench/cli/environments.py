"""`msbench environments`."""

from datetime import datetime
from pathlib import Path

from rich.table import Column, Table
from rich.text import Text

from msbench.cli import terminal
from msbench.environments import folders
from msbench.errors import unknown


def show() -> None:
    if not (parts := folders.built_parts()):
        terminal.say("No solver's environment has been built yet.")
        return
    name, size = Column("name", no_wrap=True), Column("size", justify="right", no_wrap=True)
    table = Table(
        name, Column("built", no_wrap=True), size, Column("for", overflow="fold"), box=None
    )
    for part in parts:
        folder = folders.folder_of(part)
        built = datetime.fromtimestamp((folder / folders.MANIFEST).stat().st_mtime)
        requested = folders.Manifest.of(part).requested or "what any Python solver needs"
        table.add_row(
            part.name, f"{built:%Y-%m-%d %H:%M}", f"{_size(folder) / 1e6:,.0f} MB", Text(requested)
        )
    terminal.console().print(table)
    terminal.say(f"\nThey are in {folders.root()}")


def remove(names: list[str]) -> None:
    """Remove the named parts, or all of them for the name `all`."""
    parts = {part.name: part for part in folders.built_parts()}
    for name in names:
        if name not in (*parts, "all"):
            raise unknown("environment", name, parts)
    for name in parts if "all" in names else names:
        folders.remove(parts[name])
        terminal.say(f"Removed {name}")


def _size(folder: Path) -> int:
    """Add up a folder's files, of which those that are hard links to one another count once."""
    statuses = (path.lstat() for path in folder.rglob("*"))
    return sum({status.st_ino: status.st_size for status in statuses}.values())
