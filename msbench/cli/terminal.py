"""Consoles on which users' text stays text."""

from rich.console import Console


def console(stderr: bool = False) -> Console:
    """No markup is read, and a pipe or a file gets lines that are not folded to 80 columns."""
    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not made.is_terminal:
        made.width = 160
    return made


def say(text: str, style: str | None = None, stderr: bool = False) -> None:
    console(stderr).print(text, style=style, soft_wrap=True)
