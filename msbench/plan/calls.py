"""Multiply the values of one plugin's parameters out into checked calls."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from msbench.config.experiment import Layer, as_list, locate
from msbench.config.interpolation import Lookup, Resolver, is_deferred
from msbench.errors import InputError
from msbench.identity import ids
from msbench.identity.hashing import file_digest
from msbench.model.call import Call, File
from msbench.model.guest import REQUIRES
from msbench.plan.guests import GuestMaker
from msbench.plan.values import Axis, Given, alternatives, combinations, entries
from msbench.plugins.chosen import Chosen
from msbench.plugins.declare import Plugin
from msbench.plugins.parameters import REQUIRED, Parameter, is_opaque
from msbench.plugins.registry import Registry


def names_a_plugin(parameter: Parameter) -> bool:
    """Whether a parameter takes the name of another plugin, such as a penalty."""
    return isinstance(parameter.default, Chosen)


class CallMaker:
    """Makes calls, and reads each file that they name only once."""

    def __init__(self, registry: Registry, resolver: Resolver, guests: GuestMaker) -> None:
        self._registry, self._resolver = registry, resolver
        self._guests = guests
        self._files: dict[Path, File] = {}

    def calls(
        self,
        plugin: Plugin,
        given: dict[str, Given],
        lookup: Lookup,
        group: str = "",
        is_reference: bool = False,
    ) -> Iterator[Call]:
        """Yield a call for each combination of the given values and the plugin's defaults.

        `group` is how the plugin's config keys begin, if that is not with its own kind.
        """
        is_part, group = bool(group), group or plugin.kind
        if is_part and (plugin.requires or plugin.program):
            raise InputError(f"{plugin.name} runs in its own process, so no plugin can call it.")
        axes = {
            name: self._axis(plugin, parameter, given, group)
            for name, parameter in plugin.parameters.items()
            if name in given or names_a_plugin(parameter) or not is_opaque(parameter.default)
        }
        if plugin.kind == "solver" and not is_part and (REQUIRES in given or plugin.requires):
            parameter = Parameter(REQUIRES, str | None, plugin.requires)
            axes[REQUIRES] = self._axis(plugin, parameter, given, group)
        written_in = given[REQUIRES].layer.folder if REQUIRES in given else None
        references = tuple(
            call
            for name in plugin.reference
            for call in self.calls(
                self._registry.get("solver", name), {}, lookup, is_reference=True
            )
        )
        address = self._registry.address(plugin.kind, plugin.name)
        fingerprint = self._registry.fingerprint(plugin.kind, plugin.name)
        for point in combinations(group, axes, lookup):
            arguments, files, parts = {}, {}, {}
            for name, value in point.items():
                arguments[name] = value
                if isinstance(value, Call):
                    arguments[name], parts[name] = value.name, value
                elif _names_files(value):
                    arguments[name] = to_jsonable_python(value)
                    key, folder = f"{group}.{name}", _folder_of(given.get(name))
                    files[name] = [self._file(key, path, folder) for path in as_list(value)]
            guest = None
            if plugin.kind == "solver":
                is_chosen = not (is_part or is_reference)
                guest = self._guests.guest(plugin, arguments.get(REQUIRES), written_in, is_chosen)
            yield Call(
                id=ids.call_id(address, fingerprint, arguments, files, parts, guest),
                address=address,
                arguments=arguments,
                takes_rng="rng" in plugin.supplied,
                files=files,
                parts=parts,
                references=references,
                guest=guest,
                given=tuple(given),
            )

    def _axis(
        self, plugin: Plugin, parameter: Parameter, given: dict[str, Given], group: str
    ) -> Axis:
        key, default = f"{group}.{parameter.name}", parameter.default
        if names_a_plugin(parameter):
            reaching = [
                name for name in given if name == parameter.name or name not in plugin.parameters
            ]
            is_dependent = any(is_deferred(given[name].value) for name in reaching)
            return Axis(lambda lookup: self._parts(plugin, parameter, given, lookup), is_dependent)
        if parameter.name in given:
            return Axis.of(key, given[parameter.name].value, parameter, self._resolver)
        if default is REQUIRED:
            raise InputError(f"{plugin.kind}={plugin.name} needs {key}=...")
        settings = [default]  # The plugin's author knows best what its own default may be.
        if parameter.accepts(default):
            settings = [
                parameter.check(key, item) for item in alternatives(key, default, parameter)
            ]
        return Axis(lambda _: settings, is_dependent=False)

    def _parts(
        self, host: Plugin, parameter: Parameter, given: dict[str, Given], lookup: Lookup
    ) -> list[Call]:
        """Make the calls of the plugins that a parameter names. They get the keys `host` lacks."""
        default = parameter.default.plugin
        value = given[parameter.name].value if parameter.name in given else default.name
        value = self._resolver.resolve(f"{host.kind}.{parameter.name}", value, lookup)
        passed_on = {name: item for name, item in given.items() if name not in host.parameters}
        calls: list[Call] = []
        for name, parameters in entries(default.kind, value, self._registry):
            if parameters:
                raise InputError(f"set the parameters of {name} as {host.kind}.{min(parameters)}.")
            preset = parameter.default.arguments if name == default.name else {}
            values = {key: Given(value, Layer({})) for key, value in preset.items()} | passed_on
            calls += self.calls(self._registry.get(default.kind, name), values, lookup, host.kind)
        if not calls:
            raise InputError(f"{host.kind}.{parameter.name} has no values.")
        return calls

    def _file(self, key: str, path: Path, folder: Path) -> File:
        found = locate(path, folder).absolute()
        if found not in self._files:
            try:
                self._files[found] = File(str(found), file_digest(found))
            except OSError as error:
                raise InputError(f"{key}: cannot read {path}: {error.strerror}.") from None
        return self._files[found]


def _names_files(value: Any) -> bool:
    paths = as_list(value)
    return bool(paths) and all(isinstance(path, Path) for path in paths)


def _folder_of(given: Given | None) -> Path:
    return given.layer.folder if given else Path()
