"""Rerun a black box cold, with one parameter tightened, to find its loosest sufficient setting."""

import math
from collections.abc import Callable, Iterator
from itertools import count, takewhile
from typing import Any

from msbench.config.settings import Stop
from msbench.trial.outcome import Checkpoint, Status

#: All restarts together may take this many times `stop.time`, and the last may add one more.
TOTAL_BUDGET = 3
_MAX_ITER = 2**31 - 1
#: The search between a setting that fails and one that suffices ends at this ratio.
_RESOLUTION = {"tol": 1.5, "max_iter": 1.1}

Attempt = Callable[[Any], tuple[Checkpoint, Status | None]]


def ladder(parameter: str, stop: Stop) -> Iterator[Any]:
    """Settings from loose to tight."""
    if parameter == "tol":
        yield from (10.0**-k for k in range(17))
    else:
        most = min(stop.steps or _MAX_ITER, _MAX_ITER)
        yield from takewhile(lambda setting: setting < most, (2**k for k in count()))
        yield most


def search(
    parameter: str, stop: Stop, attempt: Attempt, secure: Callable[[list[Checkpoint]], None]
) -> tuple[Status, list[Checkpoint]]:
    """The status, and a checkpoint for each setting up to the loosest that reaches the target.

    `secure` is given each success, which no failure of a later, looser run may undo.
    """
    misses: list[Checkpoint] = []
    spent, loose = 0.0, None
    for setting in ladder(parameter, stop):
        checkpoint, status = attempt(setting)
        spent += checkpoint.time
        if status == "solved":
            break
        misses.append(checkpoint)
        loose = setting
        if status or spent > TOTAL_BUDGET * stop.time:
            return status or "timeout", misses
    else:
        return "finished", misses

    best, tight = checkpoint, setting
    while loose and spent <= TOTAL_BUDGET * stop.time:
        middle = math.sqrt(loose * tight)
        middle = round(middle) if parameter == "max_iter" else middle
        if middle in (loose, tight) or max(loose / tight, tight / loose) <= _RESOLUTION[parameter]:
            break
        secure([*misses, best])
        try:
            checkpoint, status = attempt(middle)
        except Exception:
            break
        spent += checkpoint.time
        if status == "solved":
            best, tight = checkpoint, middle
        else:
            misses.append(checkpoint)
            loose = middle
    return "solved", [*misses, best]
