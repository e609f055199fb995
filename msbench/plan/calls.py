"""Expand one choice of a block (its problem, data or solver) into checked calls."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from hydra.core.override_parser.types import Glob

from msbench.config import grammar
from msbench.config.experiment import Layer, as_list, locate
from msbench.errors import InputError, unknown
from msbench.plan.trials import Call, File
from msbench.plugins.declare import Plugin
from msbench.plugins.fingerprint import file_digest
from msbench.plugins.parameters import REQUIRED, Parameter
from msbench.plugins.registry import Registry


class Given(NamedTuple):
    """A value as the user wrote it, with the layer and the place it came from."""

    value: Any
    layer: Layer
    #: The plugin whose own mapping held it. Otherwise it is for every plugin that has the key.
    owner: str | None = None

    def identity(self, key: str) -> tuple[int, str, str | None]:
        return id(self.layer), key, self.owner


@dataclass
class Usage:
    """Whether any chosen plugin took a given parameter, and what they offered instead."""

    taken: bool
    offered: set[str]


class Expander:
    """Expands choices, and remembers which given parameters found a taker."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._usage: dict[tuple[int, str, str | None], Usage] = {}
        self._files: dict[Path, File] = {}

    def expand(self, kind: str, layers: list[Layer], fallback: list[str]) -> list[Call]:
        """The calls for `kind`. `fallback` names the plugins to use if no layer chooses."""
        depth = max(i for i, layer in enumerate(layers) if i == 0 or kind in layer.values)
        entries = self._entries(kind, layers[depth].values[kind] or fallback)
        calls = {}
        for name, own in entries:
            plugin = self._registry.get(kind, name)
            # A name alone keeps the parameters that an experiment gave to that plugin.
            mappings = [(depth, own)] if own else self._inherited(kind, name, layers[:depth])
            for mapping in mappings:
                for call in self.calls(plugin, self._given(plugin, layers, *mapping)):
                    calls[call.key] = call
        return list(calls.values())

    def calls(self, plugin: Plugin, given: dict[str, Given]) -> Iterator[Call]:
        """The product of a plugin's parameter values."""
        axes = {
            name: self._axis(plugin, parameter, given.get(name))
            for name, parameter in plugin.parameters.items()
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
                name: self._file(f"{plugin.kind}.{name}", value, given.get(name))
                for name, value in chosen.items()
                if isinstance(value, Path)
            }
            arguments = chosen | {name: str(chosen[name]) for name in files}
            address = self._registry.address(plugin)
            yield Call(address, arguments, plugin.takes_rng, files, references)

    def check_all_taken(self) -> None:
        """Refuse a parameter that none of the plugins that it could reach has."""
        for (_, key, owner), usage in self._usage.items():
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
                    yield name.__name__ if callable(name) else str(name), own

    def _inherited(self, kind: str, name: str, layers: list[Layer]) -> list[tuple[int, dict]]:
        for depth, layer in reversed(list(enumerate(layers))):
            entries = self._entries(kind, layer.values.get(kind) or [])
            if mappings := [(depth, own) for found, own in entries if found == name]:
                return mappings
        return [(0, {})]

    def _given(
        self, plugin: Plugin, layers: list[Layer], own_depth: int, own: dict[str, Any]
    ) -> dict[str, Given]:
        given: dict[str, Given] = {}
        prefix = f"{plugin.kind}."
        for depth, layer in enumerate(layers):
            values = {
                key.removeprefix(prefix): Given(value, layer)
                for key, value in layer.values.items()
                if key.startswith(prefix)
            }
            self._record(plugin, values, replaced=_is_replaced(plugin.kind, layers, depth))
            if depth == own_depth:
                mine = {name: Given(value, layer, plugin.name) for name, value in own.items()}
                self._record(plugin, mine, replaced=False)
                values |= mine
            given |= values | _excluded(plugin, values, layer)
        return given

    def _record(self, plugin: Plugin, values: dict[str, Given], replaced: bool) -> None:
        for name, given in values.items():
            key = f"{plugin.kind}.{name}"
            if name == plugin.restart and given.owner:
                raise InputError(f"{key}: the harness sets this for {plugin.name}. See stop.tol.")
            usage = self._usage.setdefault(given.identity(key), Usage(False, set()))
            usage.taken |= replaced or name in plugin.parameters
            usage.offered |= {f"{plugin.kind}.{offered}" for offered in plugin.parameters}

    def _axis(self, plugin: Plugin, parameter: Parameter, given: Given | None) -> list[Any]:
        key = f"{plugin.kind}.{parameter.name}"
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
    is_list = isinstance(value, list)
    if not isinstance(value, grammar.Sweep) and (not is_list or parameter.accepts(value)):
        return [value]
    if not value:
        raise InputError(f"{key} has no values.")
    return list(value)


def check_size(trials: int) -> None:
    if trials > grammar.MAX_TRIALS:
        raise InputError(f"the grid has {trials:,} trials; the limit is {grammar.MAX_TRIALS:,}.")


def _is_replaced(kind: str, layers: list[Layer], depth: int) -> bool:
    """Whether the command line replaced the choice that a file's parameters were meant for."""
    return depth < len(layers) - 1 and kind in layers[-1].values


def _excluded(plugin: Plugin, values: dict[str, Given], layer: Layer) -> dict[str, Given]:
    named = [name for name in plugin.exclusive if name in values and values[name].value is not None]
    if len(named) > 1:
        raise InputError(f"give only one of {' and '.join(f'{plugin.kind}.{n}' for n in named)}.")
    return {name: Given(None, layer) for name in plugin.exclusive if named and name not in named}
