"""Consoles on which users' text stays text."""

from rich.console import Console


def console(stderr: bool = False) -> Console:
    """Make a console that reads no markup, and does not fold a pipe's lines to 80 columns."""
    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not made.is_terminal:
        made.width = 160
    return made


def say(text: str, style: str | None = None, stderr: bool = False) -> None:
    console(stderr).print(text, style=style, soft_wrap=True)
