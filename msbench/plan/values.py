"""A value as the user gave it, and the settings that it stands for."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from hydra.core.override_parser.types import Glob

from msbench.config import grammar
from msbench.config.experiment import Layer, as_list
from msbench.errors import InputError
from msbench.plugins.declare import plugin_of
from msbench.plugins.parameters import Parameter, Sweep, is_opaque
from msbench.plugins.registry import Registry


class Given(NamedTuple):
    """A value as the user wrote it, with the layer that it came from."""

    value: Any
    layer: Layer
    #: The plugin whose own mapping held it. If None, it is for every plugin that has the key.
    owner: str | None = None


class Entry(NamedTuple):
    """One plugin that a key such as `solver` names, with the parameters written beside its name."""

    name: str
    parameters: dict[str, Any]


def alternatives(key: str, value: Any, parameter: Parameter) -> list[Any]:
    """List the settings that a value stands for: itself, or those of the sweep that it is."""
    value = grammar.evaluate(key, value)
    if isinstance(value, Glob):
        raise InputError(f"{key}: glob() applies to the names of plugins only.")
    if any(map(is_opaque, as_list(value))):
        raise InputError(f"{key}={value!r}: should be plain data, which can be stored.")
    is_list = isinstance(value, list)
    if not isinstance(value, Sweep) and (not is_list or parameter.accepts(value)):
        return [value]
    if not value:
        raise InputError(f"{key} has no values.")
    return list(value)


def entries(kind: str, value: Any, registry: Registry) -> Iterator[Entry]:
    """Yield the plugins that a value names. It holds names, functions, globs or mappings."""
    for entry in as_list(grammar.evaluate(kind, value)):
        parameters = dict(entry) if isinstance(entry, dict) else {"name": entry}
        if "name" not in parameters:
            raise InputError(f"{kind}: {entry} has no name. Write {{name: ..., key: value}}.")
        for name in as_list(grammar.evaluate(kind, parameters.pop("name"))):
            if isinstance(name, Glob):
                for match in grammar.matches(kind, name, registry.names(kind)):
                    yield Entry(match, parameters)
            else:
                declared = plugin_of(name)
                yield Entry(declared.name if declared else str(name), parameters)


def check_size(trials: int) -> None:
    """Refuse a grid that is past the limit."""
    if trials > grammar.MAX_TRIALS:
        raise InputError(f"the grid has {trials:,} trials; the limit is {grammar.MAX_TRIALS:,}.")
