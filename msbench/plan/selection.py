"""Find the plugins that a block chooses, and which of the given values reach each of them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msbench.config.experiment import Layer, as_list
from msbench.config.interpolation import Lookup, Resolver
from msbench.errors import InputError, unknown
from msbench.model.call import Call
from msbench.plan.calls import CallMaker, names_a_plugin
from msbench.plan.guests import GuestMaker
from msbench.plan.values import Entry, Given, entries
from msbench.plugins.declare import Plugin
from msbench.plugins.registry import Registry


class _Mapping(NamedTuple):
    """The parameters that were written beside a plugin's name, and the depth of their layer."""

    depth: int
    parameters: dict[str, Any]


class _Offer(NamedTuple):
    """The values that one place offers to a plugin."""

    values: dict[str, Given]
    #: Whether the command line replaced the plugin that they were meant for. They may then go
    #: unused without being a mistake.
    is_optional: bool


@dataclass
class _Usage:
    """What became of one given value, over all the plugins that it was offered to."""

    is_taken: bool = False
    #: The keys that those plugins do have, for the message.
    known_keys: set[str] = field(default_factory=set)
    is_set_by_harness: bool = False


class Selector:
    """Turns a block's choices into calls, and remembers which given values no plugin took."""

    def __init__(self, registry: Registry, resolver: Resolver, guests: GuestMaker) -> None:
        self._registry, self._resolver = registry, resolver
        self._maker = CallMaker(registry, resolver, guests)
        self._usage: dict[tuple[int, str, str | None], _Usage] = {}
        #: What the user should know about the choices.
        self.notices: list[str] = []

    def names(self, kind: str, layers: list[Layer], lookup: Lookup) -> list[str]:
        """List the names of the plugins that a block chooses for `kind`."""
        chosen = self._chosen(kind, layers[_depth_of(kind, layers)].values[kind] or [], lookup)
        if not chosen:
            raise InputError(f"{kind} has no values.")
        return list(dict.fromkeys(entry.name for entry in chosen))

    def select(
        self, kind: str, layers: list[Layer], lookup: Lookup, fallback: list[str], only: str | None
    ) -> list[Call]:
        """Make the calls for `kind`, or `only` for the plugin of that name.

        `fallback` names the plugins to use if no layer chooses.
        """
        depth = _depth_of(kind, layers)
        value = layers[depth].values[kind]
        chosen = self._chosen(kind, fallback if value is None else value, lookup)
        is_command_line = depth == len(layers) - 1
        earlier = self._names_before_command_line(kind, layers, fallback)
        is_replaced = is_command_line and not earlier <= {entry.name for entry in chosen}

        calls: dict[str, Call] = {}
        for name, parameters in (entry for entry in chosen if only in (None, entry.name)):
            plugin = self._registry.get(kind, name)
            # A name alone keeps the parameters that an experiment gave to that plugin.
            mappings = [_Mapping(depth, parameters)]
            if not parameters:
                mappings = self._inherited_mappings(kind, name, layers[:depth])
            for mapping in mappings:
                given, offers = _values_for(plugin, layers, mapping, is_replaced)
                made = list(self._maker.calls(plugin, given, lookup))
                self._record_usage(plugin, made, offers)
                for call in made:
                    self._note_copy(calls.setdefault(call.id, call), call)
        return list(calls.values())

    def check_all_taken(self) -> None:
        """Refuse a parameter that none of the plugins that it could reach has."""
        for (_, key, owner), usage in self._usage.items():
            if not usage.is_taken and usage.is_set_by_harness:
                raise InputError(f"{key}: the harness sets it, to reach stop.tol.")
            if not usage.is_taken:
                raise unknown(f"key of {owner}" if owner else "key", key, usage.known_keys)

    def _chosen(self, kind: str, value: Any, lookup: Lookup) -> list[Entry]:
        """List the plugins that a value names. Their parameters are resolved later."""

        def resolved(entry: Any) -> Any:
            if isinstance(entry, list):
                return [name for item in entry for name in as_list(resolved(item))]
            if isinstance(entry, dict) and "name" in entry:
                return entry | {"name": resolved(entry["name"])}
            return self._resolver.resolve(kind, entry, lookup)

        return list(entries(kind, resolved(value), self._registry))

    def _names_before_command_line(
        self, kind: str, layers: list[Layer], fallback: list[str]
    ) -> set[str]:
        values = [layer.values[kind] for layer in layers[:-1] if kind in layer.values]
        return {entry.name for entry in entries(kind, values[-1] or fallback, self._registry)}

    def _inherited_mappings(self, kind: str, name: str, layers: list[Layer]) -> list[_Mapping]:
        """Find the mappings of the last of these layers that names the plugin."""
        for depth, layer in reversed(list(enumerate(layers))):
            named = entries(kind, layer.values.get(kind) or [], self._registry)
            if found := [
                _Mapping(depth, entry.parameters) for entry in named if entry.name == name
            ]:
                return found
        return [_Mapping(0, {})]

    def _record_usage(self, plugin: Plugin, calls: list[Call], offers: list[_Offer]) -> None:
        known_keys = {f"{plugin.kind}.{name}" for call in calls for name in call.all_arguments()}
        for offer in offers:
            for name, given in offer.values.items():
                key = f"{plugin.kind}.{name}"
                usage = self._usage.setdefault((id(given.layer), key, given.owner), _Usage())
                usage.is_taken |= offer.is_optional or key in known_keys
                usage.known_keys |= known_keys
                usage.is_set_by_harness |= name == plugin.restart

    def _note_copy(self, kept: Call, call: Call) -> None:
        """Tell the user if two calls count as one because their files have the same content."""
        for name in call.files:
            if kept.arguments[name] != call.arguments[name]:
                first, second = kept.arguments[name], call.arguments[name]
                self.notices.append(f"{second} has the same content as {first}, so it is left out")


def _depth_of(kind: str, layers: list[Layer]) -> int:
    """Find the last layer that chooses `kind`. The first has the defaults, and always does."""
    return max(depth for depth, layer in enumerate(layers) if kind in layer.values)


def _values_for(
    plugin: Plugin, layers: list[Layer], mapping: _Mapping, is_replaced: bool
) -> tuple[dict[str, Given], list[_Offer]]:
    """Layer the values that reach a plugin, and list all that were offered to it."""
    given: dict[str, Given] = {}
    offers: list[_Offer] = []
    prefix, command_line = f"{plugin.kind}.", layers[-1]
    for depth, layer in enumerate(layers):
        is_earlier = layer is not command_line
        values = {
            key.removeprefix(prefix): Given(value, layer)
            for key, value in layer.values.items()
            if key.startswith(prefix)
        }
        offers.append(_Offer(values, is_earlier and is_replaced))
        if depth == mapping.depth:
            own = {
                key: Given(value, layer, plugin.name) for key, value in mapping.parameters.items()
            }
            is_part_replaced = any(
                names_a_plugin(parameter) and prefix + parameter.name in command_line.values
                for parameter in plugin.parameters.values()
            )
            offers.append(_Offer(own, is_earlier and is_part_replaced))
            values = values | own
        given |= values | _cleared_by(values, plugin, layer)
    return given, offers


def _cleared_by(values: dict[str, Given], plugin: Plugin, layer: Layer) -> dict[str, Given]:
    """Where one of a plugin's exclusive parameters is given, set the others to None."""
    named = [name for name in plugin.exclusive if name in values and values[name].value is not None]
    if len(named) > 1:
        raise InputError(f"give only one of {' and '.join(f'{plugin.kind}.{n}' for n in named)}.")
    if not named:
        return {}
    return {name: Given(None, layer) for name in plugin.exclusive if name not in named}
