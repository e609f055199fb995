"""The exceptions that msbench gives a meaning to."""

from collections.abc import Iterable
from difflib import get_close_matches
from textwrap import shorten


class InputError(ValueError):
    """The config or the data is wrong. The sweep stops, and the command exits with status 2."""


class Unsupported(Exception):
    """A solver declines a problem. The trial is recorded as `unsupported`, which is no failure."""


class BudgetSpent(Exception):
    """An oracle was asked once too often. The run ends, and its last answer stands."""


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    """Make the error for a name that does not exist, with the nearest one that does."""
    names = sorted(set(known))
    # A shared prefix such as `solver.` would make every name look close.
    by_ending = {candidate.rpartition(".")[2].lower(): candidate for candidate in names}
    nearest = get_close_matches(name.rpartition(".")[2].lower(), by_ending, n=1, cutoff=0.5)
    hint = f" Did you mean '{by_ending[nearest[0]]}'?" if nearest else ""
    listed = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "")
    shown = shorten(name, 100, placeholder="...") if len(name) > 200 else name
    return InputError(f"unknown {what} '{shown}'.{hint} Known: {listed or 'none'}.")
