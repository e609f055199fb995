"""Expand one choice of a block (its problem, data or solver) into checked calls."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from hydra.core.override_parser.types import Glob
from pydantic_core import to_jsonable_python

from msbench.config import grammar
from msbench.config.experiment import Layer, as_list, locate
from msbench.errors import InputError, unknown
from msbench.plan.trials import Call, File
from msbench.plugins.chosen import Chosen
from msbench.plugins.declare import Plugin, plugin_of
from msbench.plugins.fingerprint import file_digest
from msbench.plugins.parameters import REQUIRED, Parameter, Sweep, is_opaque
from msbench.plugins.registry import Registry


class Given(NamedTuple):
    """A value as the user wrote it, with the layer and the place it came from."""

    value: Any
    layer: Layer
    #: The plugin whose own mapping held it. Otherwise it is for every plugin that has the key.
    owner: str | None = None

    def identity(self, key: str) -> tuple[int, str, str | None]:
        return id(self.layer), key, self.owner


#: Parameters from one place, and whether the choice that they were meant for was replaced.
Source = tuple[dict[str, Given], bool]


@dataclass
class Usage:
    """Whether any chosen plugin took a given parameter, and what they offered instead."""

    taken: bool
    offered: set[str]
    restarts: bool = False


class Expander:
    """Expands choices, and remembers which given parameters found a taker."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._usage: dict[tuple[int, str, str | None], Usage] = {}
        self._files: dict[Path, File] = {}

    def expand(self, kind: str, layers: list[Layer], fallback: list[str]) -> list[Call]:
        """The calls for `kind`. `fallback` names the plugins to use if no layer chooses."""
        depth = max(i for i, layer in enumerate(layers) if i == 0 or kind in layer.values)
        entries = list(self._entries(kind, layers[depth].values[kind] or fallback))
        earlier = next((x.values[kind] for x in layers[-2::-1] if kind in x.values), None)
        replaced = depth == len(layers) - 1 and not {name for name, _ in entries}.issuperset(
            name for name, _ in self._entries(kind, earlier or fallback)
        )
        calls: dict[str, Call] = {}
        for name, own in entries:
            plugin = self._registry.get(kind, name)
            # A name alone keeps the parameters that an experiment gave to that plugin.
            mappings = [(depth, own)] if own else self._inherited(kind, name, layers[:depth])
            for mapping in mappings:
                given, sources = _given(plugin, layers, mapping[0], mapping[1], replaced)
                found = list(self.calls(plugin, given))
                self._record(plugin, found, sources)
                calls |= {call.key: call for call in found}
        return list(calls.values())

    def calls(self, plugin: Plugin, given: dict[str, Given], group: str = "") -> Iterator[Call]:
        """The product of a plugin's parameter values, whose keys start with `group`."""
        group = group or plugin.kind
        axes = {
            name: self._axis(plugin, parameter, given, group)
            for name, parameter in plugin.parameters.items()
            if name in given or not is_opaque(parameter.default) or _is_choice(parameter)
        }
        check_size(math.prod(map(len, axes.values())))
        references = tuple(
            call
            for name in plugin.reference
            for call in self.calls(self._registry.get("solver", name), {})
        )
        for values in product(*axes.values()):
            chosen = dict(zip(axes, values, strict=True))
            files = {
                name: [
                    self._file(f"{group}.{name}", path, given.get(name)) for path in as_list(value)
                ]
                for name, value in chosen.items()
                if as_list(value) and all(isinstance(path, Path) for path in as_list(value))
            }
            parts = {name: value for name, value in chosen.items() if isinstance(value, Call)}
            names = {name: part.name for name, part in parts.items()}
            arguments = chosen | names | {name: to_jsonable_python(chosen[name]) for name in files}
            changed = tuple(
                n
                for n, v in arguments.items()
                if v is not None and not _equal(v, _default(plugin, n))
            )
            address = self._registry.address(plugin)
            yield Call(
                address,
                arguments,
                "rng" in plugin.supplied,
                files,
                parts,
                changed,
                plugin.knows,
                references,
            )

    def check_all_taken(self) -> None:
        """Refuse a parameter that none of the plugins that it could reach has."""
        for (_, key, owner), usage in self._usage.items():
            if not usage.taken and usage.restarts:
                raise InputError(f"{key}: the harness sets it, to reach stop.tol.")
            if not usage.taken:
                raise unknown(f"key of {owner}" if owner else "key", key, usage.offered)

    def _entries(self, kind: str, value: Any) -> Iterator[tuple[str, dict[str, Any]]]:
        for entry in as_list(grammar.evaluate(kind, value)):
            own = dict(entry) if isinstance(entry, dict) else {"name": entry}
            if "name" not in own:
                raise InputError(f"{kind}: {entry} has no name. Write {{name: ..., key: value}}.")
            for name in as_list(grammar.evaluate(kind, own.pop("name"))):
                if isinstance(name, Glob):
                    names = grammar.matches(kind, name, self._registry.names(kind))
                    yield from ((match, own) for match in names)
                else:
                    declared = plugin_of(name)
                    yield declared.name if declared else str(name), own

    def _inherited(self, kind: str, name: str, layers: list[Layer]) -> list[tuple[int, dict]]:
        for depth, layer in reversed(list(enumerate(layers))):
            entries = self._entries(kind, layer.values.get(kind) or [])
            if mappings := [(depth, own) for found, own in entries if found == name]:
                return mappings
        return [(0, {})]

    def _record(self, plugin: Plugin, calls: list[Call], sources: list[Source]) -> None:
        offered = {key for call in calls for key in call.parameters}
        for values, replaced in sources:
            for name, given in values.items():
                key = f"{plugin.kind}.{name}"
                usage = self._usage.setdefault(given.identity(key), Usage(False, set()))
                usage.taken |= replaced or key in offered
                usage.offered |= offered
                usage.restarts |= name == plugin.restart

    def _parts(self, host: Plugin, parameter: Parameter, given: dict[str, Given]) -> list[Call]:
        """The calls of the plugins that a parameter names. They get the keys that `host` lacks."""
        default = parameter.default.plugin
        value = given[parameter.name].value if parameter.name in given else default.name
        passed = {name: item for name, item in given.items() if name not in host.parameters}
        calls: list[Call] = []
        for name, own in self._entries(default.kind, value):
            if own:
                raise InputError(f"set the parameters of {name} as {host.kind}.{next(iter(own))}.")
            preset = parameter.default.arguments if name == default.name else {}
            values = {key: Given(value, Layer({})) for key, value in preset.items()} | passed
            calls += self.calls(self._registry.get(default.kind, name), values, host.kind)
        return calls

    def _axis(
        self, plugin: Plugin, parameter: Parameter, all_given: dict[str, Given], group: str
    ) -> list[Any]:
        if _is_choice(parameter):
            return self._parts(plugin, parameter, all_given)
        key, given = f"{group}.{parameter.name}", all_given.get(parameter.name)
        if given is None:
            if parameter.default is REQUIRED:
                raise InputError(f"{plugin.kind}={plugin.name} needs {key}=...")
            if not parameter.accepts(parameter.default):
                return [parameter.default]
            given = Given(parameter.default, Layer({}))
        return [parameter.check(key, value) for value in alternatives(key, given.value, parameter)]

    def _file(self, key: str, path: Path, given: Given | None) -> File:
        found = locate(path, given.layer.folder if given else Path()).absolute()
        if found not in self._files:
            try:
                self._files[found] = File(str(found), file_digest(found))
            except OSError as error:
                raise InputError(f"{key}: cannot read {path}: {error.strerror}.") from None
        return self._files[found]


def alternatives(key: str, value: Any, parameter: Parameter) -> list[Any]:
    """The settings that a value stands for: itself, or those of the sweep that it is."""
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


def check_size(trials: int) -> None:
    if trials > grammar.MAX_TRIALS:
        raise InputError(f"the grid has {trials:,} trials; the limit is {grammar.MAX_TRIALS:,}.")


def _given(
    plugin: Plugin, layers: list[Layer], own_depth: int, own: dict[str, Any], replaced: bool
) -> tuple[dict[str, Given], list[Source]]:
    """The values that reach a plugin, and all that were offered to it."""
    given: dict[str, Given] = {}
    sources: list[Source] = []
    prefix = f"{plugin.kind}."
    for depth, layer in enumerate(layers):
        values = {
            key.removeprefix(prefix): Given(value, layer)
            for key, value in layer.values.items()
            if key.startswith(prefix)
        }
        sources.append((values, depth < len(layers) - 1 and replaced))
        if depth == own_depth:
            mine = {name: Given(value, layer, plugin.name) for name, value in own.items()}
            parts = (p.name for p in plugin.parameters.values() if _is_choice(p))
            overridden = any(prefix + name in layers[-1].values for name in parts)
            sources.append((mine, depth < len(layers) - 1 and overridden))
            values = values | mine
        given |= values | _excluded(plugin, values, layer)
    return given, sources


def _equal(value: Any, default: Any) -> bool:
    return value is default or (value == default) is True  # An array compares by element.


def _default(plugin: Plugin, name: str) -> Any:
    default = plugin.parameters[name].default
    return default.plugin.name if isinstance(default, Chosen) else default


def _is_choice(parameter: Parameter) -> bool:
    return isinstance(parameter.default, Chosen)


def _excluded(plugin: Plugin, values: dict[str, Given], layer: Layer) -> dict[str, Given]:
    named = [name for name in plugin.exclusive if name in values and values[name].value is not None]
    if len(named) > 1:
        raise InputError(f"give only one of {' and '.join(f'{plugin.kind}.{n}' for n in named)}.")
    return {name: Given(None, layer) for name in plugin.exclusive if named and name not in named}
