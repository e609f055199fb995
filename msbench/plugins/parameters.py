"""A plugin's parameters: read from its signature, and checked against it."""

import inspect
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from msbench.errors import InputError

REQUIRED = inspect.Parameter.empty
_CONFIG = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)


class Sweep(list[Any]):
    """Alternatives, as `a,b` gives. As a default, each is run unless the user chooses."""


@dataclass(frozen=True)
class Typed:
    """A value with the text that it was typed as, such as 202401 for `2024_01`.

    A key that takes only text gets the text, and any other gets the value.
    """

    value: Any
    text: str

    def __str__(self) -> str:
        return self.text

    def __bool__(self) -> bool:
        return bool(self.value)


def without_texts(value: Any) -> Any:
    """Give a value with each `Typed` in it as what it was read as."""
    if isinstance(value, list):
        return [without_texts(item) for item in value]
    if isinstance(value, dict):
        return {key: without_texts(item) for key, item in value.items()}
    return value.value if isinstance(value, Typed) else value


def _as_typed(value: Any) -> Any:
    """Give a value with each number in it as the text that was typed."""
    if isinstance(value, list):
        return [_as_typed(item) for item in value]
    if isinstance(value, dict):
        return {key: _as_typed(item) for key, item in value.items()}
    return str(value) if type(value) in (Typed, int, float) else value


@dataclass(frozen=True)
class Parameter:
    """One key of a plugin's config schema."""

    name: str
    annotation: Any
    default: Any

    @classmethod
    def read(cls, parameter: inspect.Parameter) -> "Parameter":
        """Take the type from the annotation, or else from the default."""
        annotation, default = parameter.annotation, parameter.default
        if annotation is REQUIRED:
            inferred: dict[type, Any] = {bool: bool, int: int | float, float: float, str: str}
            annotation = inferred.get(type(default), Any)
        elif default is None:
            annotation = annotation | None
        return cls(parameter.name, annotation, default)

    @cached_property
    def _adapter(self) -> TypeAdapter:
        return TypeAdapter(self.annotation, config=_CONFIG)

    def __reduce__(self) -> tuple[Any, ...]:
        return Parameter, (self.name, self.annotation, self.default)

    def check(self, key: str, value: Any) -> Any:
        """Give a value as the declared type, or raise an error that names the config key."""
        try:
            return self._validated(key, without_texts(value))
        except InputError as error:
            with suppress(InputError):
                return self._validated(key, _as_typed(value))
            raise error

    def _validated(self, key: str, value: Any) -> Any:
        try:
            checked = self._adapter.validate_python(value)
        except ValidationError as error:
            reasons = dict.fromkeys(e["msg"].removeprefix("Input ") for e in error.errors())
            raise InputError(f"{key}={value!r}: {', or '.join(reasons)}.") from None
        if isinstance(value, bool) and not isinstance(checked, bool):
            raise InputError(f"{key}={value!r}: should be a number.")
        return checked

    def accepts(self, value: Any) -> bool:
        """Whether `value` is one valid setting, which tells a list value from a sweep."""
        try:
            self.check(self.name, value)
        except InputError:
            return False
        return True


def is_opaque(value: Any) -> bool:
    """Whether a value, such as a function, has no text that could stand for it in the results."""
    return value is not REQUIRED and (callable(value) or " at 0x" in repr(value))
