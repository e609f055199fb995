"""Hydra's override grammar, read into the values that an experiment file would hold."""

import math
import re
import shlex
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from fractions import Fraction
from functools import cache
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser, create_functions
from hydra.core.override_parser.types import ChoiceSweep, Glob, Quote, QuotedString, RangeSweep
from hydra.errors import HydraException

from msbench.errors import InputError
from msbench.plugins.parameters import Sweep, Typed

MAX_TRIALS = 10_000_000
_FUNCTION = re.compile(r"(range|glob|choice|logspace|sort|shuffle)\(.*\)")
_QUOTED = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\"""")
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
    if _FUNCTION.fullmatch(text):
        return _parse(key, text, text)
    # Hydra wants quotes round `~` and letters beyond ASCII, and the shell has removed those.
    quoted = _quote_words(text, lambda word: word.startswith("~") or not word.isascii())
    value = _parse(key, text, quoted)
    if "(" in _QUOTED.sub("", text):  # A function has made the values, so nobody typed them.
        return value
    return _with_texts(value, _parse(key, text, _quote_words(quoted, _reads_as_a_value)))


def _parse(key: str, typed: str, text: str) -> Any:
    try:
        [override] = _parser().parse_overrides([f"key={text}"])
    except HydraException as error:
        cause = str(error).splitlines()[0].replace("key=", f"{key}=")
        raise InputError(
            f"cannot read {key}={typed}: {cause}. "
            f"Text with brackets, commas or = needs inner quotes: \"{key}='...'\"."
        ) from None
    value = override.value()
    if not override.is_sweep_override() or isinstance(value, Glob):
        return value
    if not override.is_discrete_sweep():
        raise InputError(f"{key}={typed}: an interval has no grid. Use range() or logspace().")
    try:
        if isinstance(value, RangeSweep):
            return Sweep(_range_values(value))
        return Sweep(override.sweep_iterator(_unquoted))
    except (ValueError, HydraException) as error:
        raise InputError(f"cannot read {key}={typed}: {error}.") from None


def _quote_words(text: str, needs_quotes: Callable[[str], bool]) -> str:
    """Put quotes round some of the words between the commas and the brackets of a value."""

    def quote(match: re.Match[str]) -> str:
        word = match[0].strip()
        is_chosen = match["word"] and "\\" not in word and needs_quotes(word)
        return QuotedString(word, Quote.single).with_quotes() if is_chosen else match[0]

    # In a mapping, a colon ends a key. Elsewhere it is part of a word, as in an address.
    word = r"(?<=:)[^,\[\]{}'\"]+" if text.lstrip("[").startswith("{") else r"[^,\[\]'\"]+"
    return re.sub(rf"{_QUOTED.pattern}|(?P<word>{word})", quote, text)


def _reads_as_a_value(word: str) -> bool:
    return word.lower() in ("true", "false") or _is_number(word)


def _with_texts(value: Any, text: Any) -> Any:
    """Keep the text beside each value that would not print as it was typed."""
    if isinstance(value, dict):
        return {key: _with_texts(item, text[key]) for key, item in value.items()}
    if isinstance(value, list):
        return type(value)(_with_texts(item, own) for item, own in zip(value, text, strict=True))
    if isinstance(value, str):  # It had quotes, so it is no call of a function.
        return Typed(value, value) if _FUNCTION.fullmatch(value) else value
    return Typed(value, text) if isinstance(text, str) and str(value) != text else value


def format_override(key: str, value: Any) -> str:
    """Write `key=value` so that a shell, and then `parse_override`, give this value back."""
    return shlex.quote(f"{key}={format_value(value)}")


def format_value(value: Any) -> str:
    """Write a value in Hydra's grammar."""
    if value is None:
        return "null"
    if isinstance(value, list):
        return f"[{','.join(map(format_value, value))}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{key}:{format_value(item)}' for key, item in value.items())}}}"
    if isinstance(value, str) and _needs_quotes(value):
        return QuotedString(escape(value), Quote.double).with_quotes()
    return str(value)


def escape(text: str) -> str:
    """Keep `${` from being read as an interpolation."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def _needs_quotes(text: str) -> bool:
    """Whether Hydra would refuse this text without quotes, or read it as something else."""
    return not _PLAIN_TEXT.fullmatch(text) or text.lower() == "null" or _reads_as_a_value(text)


def _is_number(text: str) -> bool:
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


def _range_values(sweep: RangeSweep) -> list[Any]:
    """List a range without its end.

    The sums are exact, on the decimals that were typed. Hydra's are on the nearest binary numbers,
    so that range(0.1,0.4,0.1) reaches 0.4.
    """
    ends = sweep.start, sweep.stop, sweep.step
    start, stop, step = (Fraction(str(number)) for number in ends)
    if not step:
        raise ValueError("the step of a range must not be 0")
    count = math.ceil((stop - start) / step)
    if count > MAX_TRIALS:
        raise ValueError(f"it has more than {MAX_TRIALS:,} values")
    if all(isinstance(number, int) for number in ends):
        return list(range(int(start), int(stop), int(step)))
    return [float(start + k * step) for k in range(count)]


def _with_listed_ranges(function: Callable[..., Any]) -> Callable[..., Any]:
    """Hand a function of the grammar each range as a list of its values."""

    def listed(value: Any) -> Any:
        return ChoiceSweep(list=_range_values(value)) if isinstance(value, RangeSweep) else value

    return lambda *values, **named: function(
        *map(listed, values), **{name: listed(value) for name, value in named.items()}
    )


def _tidy(value: float) -> float:
    """Turn 0.30000000000000004 into the 0.3 that was meant."""
    return float(f"{value:.12g}")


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
    # Hydra sorts a falling range by moving its ends, which changes the values.
    functions.functions["sort"] = _with_listed_ranges(functions.functions["sort"])
    return OverridesParser(functions)
