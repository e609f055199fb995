"""Read `cluster.walltime` as each queue system reads it."""

import math
import re

from msbench.errors import InputError

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
#: What the first number counts, where a wall time has one number and where it has two.
_FIRST_UNITS = {
    "slurm": (_MINUTE, _MINUTE),
    "pbs": (1, _MINUTE),
    "moab": (1, _MINUTE),
    "sge": (1, _MINUTE),
    "lsf": (_MINUTE, _HOUR),
    "oar": (_HOUR, _HOUR),
}
_FORM = re.compile(r"(?:(?P<days>\d+)-)?(?P<clock>\d+(?::\d+){0,2})")


def seconds(text: str, system: str) -> float:
    """Give a job's wall time, which is infinite if it is zero, or if the system has none."""
    if not (match := _FORM.fullmatch(text)):
        raise InputError(f"cluster.walltime={text} is not a time such as 02:00:00 or 1-12:00:00.")
    if system not in _FIRST_UNITS:
        return math.inf
    numbers = [int(number) for number in match["clock"].split(":")]
    starts_with_hours = match["days"] or len(numbers) == 3
    unit = _HOUR if starts_with_hours else _FIRST_UNITS[system][len(numbers) - 1]
    total = sum(number * unit // 60**place for place, number in enumerate(numbers))
    return total + _DAY * int(match["days"] or 0) or math.inf


def clock(total: float) -> str:
    """Write a finite number of seconds as HH:MM:SS, which all systems but LSF read alike."""
    hours, rest = divmod(int(total), _HOUR)
    return f"{hours:02}:{rest // _MINUTE:02}:{rest % _MINUTE:02}"
