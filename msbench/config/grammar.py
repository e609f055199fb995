"""Hydra's override grammar, read into the values that an experiment file would hold."""

import re
import shlex
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache
from itertools import islice
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser, create_functions
from hydra.core.override_parser.types import ChoiceSweep, Glob, Quote, QuotedString
from hydra.errors import HydraException

from msbench.errors import InputError
from msbench.plugins.parameters import Sweep

MAX_TRIALS = 10_000_000
_FUNCTION = re.compile(r"(range|glob|choice|logspace|sort)\(.*\)")
_PLAIN_TEXT = re.compile(r"[\w./+@:-]+", re.ASCII)
_OVERRIDE = re.compile(r"\+{0,2}([A-Za-z_][\w.]*)=(.*)", re.DOTALL)


def is_override(argument: str) -> bool:
    return _OVERRIDE.fullmatch(argument) is not None


def parse_override(argument: str) -> tuple[str, Any]:
    """Read the key and the value of `key=value`. A leading `+` changes nothing."""
    match = _OVERRIDE.fullmatch(argument)
    if not match:
        raise InputError(f"'{argument}' is neither key=value nor an experiment file (.yaml).")
    key, text = match.groups()
    if key == "out" and not set(text) & set("'\""):
        return key, text  # A folder named 1e3 is no number.
    return key, parse_value(key, text)


def parse_value(key: str, text: str) -> Any:
    """Read a plain value, a `Sweep` or a `Glob`."""
    # Hydra wants quotes round letters beyond ASCII, and the shell has removed those.
    if not set(text) & set("'\""):
        text = re.sub(r"[^,\[\]]*[^\x00-\x7f][^,\[\]]*", lambda m: f"'{m[0].strip()}'", text)
    try:
        [override] = _parser().parse_overrides([f"key={text}"])
    except HydraException as error:
        cause = str(error).splitlines()[0].replace("key=", f"{key}=")
        raise InputError(
            f"cannot read {key}={text}: {cause}. "
            f"Text with brackets, commas or = needs inner quotes: \"{key}='...'\"."
        ) from None
    if not override.is_sweep_override():
        return override.value()
    if isinstance(glob := override.value(), Glob):
        return glob
    if not override.is_discrete_sweep():
        raise InputError(f"{key}={text}: an interval has no grid. Use range() or logspace().")
    try:
        values = Sweep(islice(override.sweep_iterator(_unquoted), MAX_TRIALS + 1))
    except (ValueError, HydraException) as error:
        raise InputError(f"cannot read {key}={text}: {error}.") from None
    if len(values) > MAX_TRIALS:
        raise InputError(f"{key}={text} has more than {MAX_TRIALS:,} values.")
    return Sweep(map(_tidy, values)) if override.is_range_sweep() else values


def format_override(key: str, value: Any) -> str:
    """Write `key=value` so that a shell, and then `parse_override`, give this value back."""
    return shlex.quote(f"{key}={_format_value(value)}")


def _format_value(value: Any) -> str:
    if value is None:
        return "null"
    if isinstance(value, list):
        return f"[{','.join(map(_format_value, value))}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{key}:{_format_value(item)}' for key, item in value.items())}}}"
    if isinstance(value, str) and _needs_quotes(value):
        return QuotedString(value, Quote.double).with_quotes()
    return str(value)


def _needs_quotes(text: str) -> bool:
    """Whether Hydra would refuse this text without quotes, or read it as something else."""
    if not _PLAIN_TEXT.fullmatch(text) or text.lower() in ("true", "false", "null"):
        return True
    try:
        float(text)
    except ValueError:
        return False
    return True


def evaluate(key: str, value: Any) -> Any:
    """Expand `range(...)` and its kin where a file or Python code gives them as text."""
    if isinstance(value, str) and _FUNCTION.fullmatch(value):
        return parse_value(key, value)
    return Sweep(value) if isinstance(value, range) else value


def matches(key: str, glob: Glob, names: Iterable[str]) -> list[str]:
    """The names that a glob selects. Hydra would let an empty selection pass in silence."""
    names = list(names)
    for pattern in glob.include:
        if not any(fnmatchcase(name, pattern) for name in names):
            raise InputError(f"{key}=glob({pattern}) matches none of: {', '.join(names)}.")
    return glob.filter(names)


def _unquoted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unquoted(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_unquoted(item) for item in value]
    return value.text if isinstance(value, QuotedString) else value


def _tidy(value: Any) -> Any:
    """Turn 0.30000000000000004 into the 0.3 that was meant."""
    return float(f"{value:.12g}") if isinstance(value, float) else value


def _logspace(start: int | float, stop: int | float, count: int) -> ChoiceSweep:
    if start <= 0 or stop <= 0 or not 2 <= count <= MAX_TRIALS:
        raise ValueError("logspace(start, stop, count) needs positive ends and a count above 1")
    return ChoiceSweep(
        list=[_tidy(start * (stop / start) ** (k / (count - 1))) for k in range(count)]
    )


@cache
def _parser() -> OverridesParser:
    functions = create_functions()
    functions.register(name="logspace", func=_logspace)
    return OverridesParser(functions)
