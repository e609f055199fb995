"""Find plugins: through entry points, in files, and among live functions."""

import pkgutil
import sys
import traceback
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import cloudpickle

from msbench.errors import InputError, unknown
from msbench.identity import code, snapshot, sources
from msbench.identity.code import Fingerprint
from msbench.identity.libraries import InstalledLibraries
from msbench.identity.objects import is_importable
from msbench.identity.sources import Closure
from msbench.jit import disk_cache
from msbench.model.call import Address
from msbench.plugins.declare import Plugin, plugin_of, plugins_in
from msbench.plugins.files import Relocation, closure_of, read_plugin_files
from msbench.plugins.stand_ins import import_with_stand_ins

#: A plugin's kind and its name.
Key = tuple[str, str]


class _Entry(NamedTuple):
    plugin: Plugin
    #: The module from which another process gets it, or None if it must be pickled.
    module: str | None


class Registry:
    """The plugins that one sweep can choose from. Each sweep loads its own."""

    def __init__(self, files: dict[str, Closure]) -> None:
        #: The text of plugin files and their helpers, by the module name of each file.
        self.files = files
        #: A line for each module that failed to import.
        self.failures: list[str] = []
        #: The solvers that can only run in an environment of their own, each with such a line.
        self.lacks_libraries: dict[Key, str] = {}
        #: The plugins that came from files.
        self.from_files: list[Plugin] = []
        #: The pickles of those plugins in use that have no module.
        self.pickles: dict[Key, bytes] = {}
        self._entries: dict[Key, _Entry] = {}
        self._fingerprints: dict[Key, Fingerprint] = {}
        self._environment = InstalledLibraries()

    @classmethod
    def load(cls, extra: Iterable[Any] = (), relocated: Relocation = Path) -> "Registry":
        """Load the installed plugins, those of `__main__`, and `extra`: paths and functions."""
        disk_cache.activate()
        code.forget_sources()
        extra = list(extra)
        paths = [Path(item) for item in extra if not callable(item)]
        registry = cls(read_plugin_files(paths, relocated))
        snapshot.install(registry.files)
        for entry_point in sources.entry_points():
            registry._add_module(entry_point.module)
        registry._add_files()
        registry._add_functions([item for item in extra if callable(item)])
        return registry

    def paths(self) -> tuple[str, ...]:
        """List the paths of the plugin files."""
        return tuple(str(closure.sources[name].path) for name, closure in self.files.items())

    def kinds(self) -> list[str]:
        """List the kinds of plugin that users choose from."""
        return sorted({kind for kind, _ in self._entries} - {"adapter", "check"})

    def names(self, kind: str) -> list[str]:
        return sorted(name for found, name in self._entries if found == kind)

    def get(self, kind: str, name: str) -> Plugin:
        if (kind, name) not in self._entries:
            error = unknown(kind, name, self.names(kind))
            raise InputError("\n".join([str(error), *self.failures]))
        return self._entries[kind, name].plugin

    def excuse(self, failure: str) -> None:
        """Stop counting an import as failed, since a solver's environment has what it lacked."""
        self.failures = [line for line in self.failures if line != failure]

    def default_solvers(self) -> list[str]:
        """Name the solvers that run unasked: not the installed ones that would download things."""
        solvers = {name: self.get("solver", name) for name in self.names("solver")}
        own = [name for name, s in solvers.items() if s.requires and s in self.from_files]
        plain = [name for name, s in solvers.items() if not s.requires]
        return sorted([*own, *(n for n in plain if ("solver", n) not in self.lacks_libraries)])

    def address(self, kind: str, name: str) -> Address:
        """Say where another process finds a plugin."""
        return Address(
            kind, name, self._entries[kind, name].module, self.fingerprint(kind, name).code
        )

    def fingerprint(self, kind: str, name: str) -> Fingerprint:
        if (kind, name) not in self._fingerprints:
            plugin, module = self._entries[kind, name]
            if module is None:
                self.pickles[kind, name] = _pickled(plugin)
                behaviour = [plugin.function, plugin.restart, plugin.layout, plugin.best_of]
                found = code.of_object(behaviour, self._environment, is_data=kind == "data")
            else:
                found = code.of_module(module, self._environment)
            self._fingerprints[kind, name] = found
        return self._fingerprints[kind, name]

    def _add_files(self) -> None:
        installed = set(self._entries)
        for name, closure in self.files.items():
            path_before = list(sys.path)
            self._add_module(name)
            if sys.path != path_before:  # Its imports may lead to more helpers now.
                self.files[name] = closure_of(closure.sources[name])
        for name in self.files:
            if name in sys.modules:
                self._add_adapted(sys.modules[name])
        self.from_files = [
            entry.plugin for key, entry in self._entries.items() if key not in installed
        ]

    def _add_functions(self, passed: list[Any]) -> None:
        """Add the functions that were passed, and the plugins of a script or a notebook."""
        # A notebook keeps old versions about, so a plugin counts only under its own name there,
        # and only if none of that name was passed.
        passed_names = {getattr(function, "__name__", None) for function in passed}
        in_main = [
            value
            for name, value in vars(sys.modules["__main__"]).items()
            if plugin_of(value) and value.__name__ == name and name not in passed_names
        ]
        for function in [*in_main, *passed]:
            plugin = plugin_of(function)
            if plugin is None:
                raise InputError(
                    f"{function!r} is no plugin: decorate it, as with @msbench.solver."
                )
            self._add(plugin, function.__module__ if is_importable(function) else None)

    def _add_module(self, name: str) -> None:
        try:
            module = import_module(name)
        except (Exception, SystemExit) as error:
            where = self.files[name].sources[name].path if name in self.files else name
            self.failures.append(f"plugin {where} failed to import: {_cause(error)}")
            if isinstance(error, ModuleNotFoundError):
                self._add_solvers_without_libraries(name, self.failures[-1])
            return
        for plugin in plugins_in(module):
            # A plugin's identity must not depend on a module that only imports it.
            home = plugin.function.__module__ if is_importable(plugin.function) else name
            self._add(plugin, home)
        for child in pkgutil.iter_modules(getattr(module, "__path__", []), f"{name}."):
            if not child.name.rpartition(".")[2].startswith(("_", "test", "conftest")):
                self._add_module(child.name)

    def _add_solvers_without_libraries(self, name: str, failure: str) -> None:
        try:
            plugins = plugins_in(import_with_stand_ins(name))
        except ModuleNotFoundError:
            return
        except (Exception, SystemExit) as error:
            self.failures[-1] += (
                f". With a stand-in for that library: {_cause(error)}. If only the solver's "
                "environment has the library, move that line into the function"
            )
            return
        for plugin in plugins:
            if plugin.kind == "solver" and plugin.function.__module__ == name:
                self._add(plugin, name)
                self.lacks_libraries[plugin.kind, plugin.name] = failure
                if plugin.requires:
                    self.excuse(failure)

    def _add_adapted(self, module: ModuleType) -> None:
        """Let each plugin of the kind `adapter` make plugins of a file in another tool's form."""
        for name in self.names("adapter"):
            for function in self.get("adapter", name).function(module, self.names("solver")):
                if plugin := plugin_of(function):
                    self._add(plugin, None)

    def _add(self, plugin: Plugin, module: str | None) -> None:
        first = self._entries.setdefault((plugin.kind, plugin.name), _Entry(plugin, module)).plugin
        # A plugin file that another imports as a helper is run twice, which is no conflict.
        is_run_twice = first.origin == plugin.origin and is_importable(plugin.function)
        if first is not plugin and not is_run_twice:
            raise InputError(
                f"two {plugin.kind} plugins are named '{plugin.name}': "
                f"{first.origin} and {plugin.origin}. Rename one."
            )


def _pickled(plugin: Plugin) -> bytes:
    try:
        return cloudpickle.dumps(plugin)
    except Exception as error:
        raise InputError(f"{plugin.kind} '{plugin.name}' cannot be pickled: {error}") from error


def _cause(error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.name == "<module>"]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"
