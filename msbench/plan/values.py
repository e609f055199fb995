"""A value as the user gave it, the settings that it stands for, and their combinations."""

import math
from collections.abc import Callable, Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

from hydra.core.override_parser.types import Glob

from msbench.config import grammar
from msbench.config.experiment import Layer, as_list
from msbench.config.interpolation import Lookup, Resolver, descend, is_deferred
from msbench.errors import InputError
from msbench.model.call import Call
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


class Axis(NamedTuple):
    """The settings of one parameter."""

    #: Lists them, given a way to look up the keys that they refer to.
    settings: Callable[[Lookup], list[Any]]
    #: Whether they refer to any, and so may differ from point to point.
    is_dependent: bool

    @classmethod
    def of(cls, key: str, value: Any, parameter: Parameter, resolver: Resolver) -> "Axis":
        """Make the axis of a given value, whose settings are checked against the parameter."""

        def settings(lookup: Lookup) -> list[Any]:
            resolved = resolver.resolve(key, value, lookup) if is_dependent else value
            return [parameter.check(key, item) for item in alternatives(key, resolved, parameter)]

        is_dependent = is_deferred(value)
        return cls(settings, is_dependent)


class _NotYet(Exception):
    """A parameter refers to another of its group, whose setting is still to be chosen."""


def combinations(group: str, axes: Mapping[str, Axis], outer: Lookup) -> Iterator[dict[str, Any]]:
    """Yield each combination of the settings of a group's parameters, such as those of `data`.

    A parameter that refers to another of them follows it. `outer` looks up all other keys.
    """
    free = {name: axis.settings(outer) for name, axis in axes.items() if not axis.is_dependent}
    check_size(math.prod(map(len, free.values())))
    for settings in product(*free.values()):
        for point in _completed(group, dict(zip(free, settings, strict=True)), axes, outer):
            yield {name: point[name] for name in axes}


def _completed(
    group: str, point: dict[str, Any], axes: Mapping[str, Axis], outer: Lookup
) -> Iterator[dict[str, Any]]:
    """Add the dependent parameters to a point, each once those that it refers to are there."""

    def lookup(key: str) -> Any:
        own_group, _, rest = key.partition(".")
        path = rest.split(".")
        if own_group != group:
            return outer(key)
        if path[0] in axes and path[0] not in point:
            raise _NotYet
        values: dict[str, Any] = {}
        for name, setting in point.items():
            is_part = isinstance(setting, Call)
            values |= setting.all_arguments() | {name: setting.name} if is_part else {name: setting}
        return descend(values, path, key) if path[0] in values else outer(key)

    pending = [name for name in axes if name not in point]
    if not pending:
        yield point
        return
    for name in pending:
        try:
            settings = axes[name].settings(lookup)
        except _NotYet:
            continue
        for setting in settings:
            yield from _completed(group, point | {name: setting}, axes, outer)
        return
    keys = " and ".join(f"{group}.{name}" for name in pending)
    raise InputError(f"the interpolations of {keys} go round in a circle.")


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
