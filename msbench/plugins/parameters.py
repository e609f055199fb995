"""A plugin's parameters: read from its signature, and checked against it."""

import inspect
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
        """`value` as the declared type, or an error that names the config key."""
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
