"""Find plugins: through entry points, in files, and among live functions."""

import os
import pkgutil
import sys
import traceback
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from msbench.errors import InputError, unknown
from msbench.plugins import fingerprint, numba_cache, snapshot, sources
from msbench.plugins.declare import Plugin, plugin_of, plugins_in
from msbench.plugins.fingerprint import Fingerprint
from msbench.plugins.sources import Closure, Source

_FILE_MODULE_PREFIX = "msbench_plugin_"
#: The plugins that have no module, by digest. They may hold large arrays, so they travel once.
PICKLES: dict[str, bytes] = {}


@dataclass(frozen=True)
class Address:
    """How another process gets a plugin: from a module, or by value when it has none."""

    kind: str
    name: str
    module: str | None
    fingerprint: Fingerprint

    def resolve(self) -> Plugin:
        """The plugin, provided that its code here is the code that was planned with."""
        if self.module is None:
            import cloudpickle

            return cloudpickle.loads(PICKLES[self.fingerprint.digest])
        if fingerprint.of_module(self.module) != self.fingerprint:
            raise InputError(
                f"the source or the libraries of {self.kind} '{self.name}' changed after they "
                "were imported. Run the command again; in a notebook, restart the kernel."
            )
        found = plugins_in(import_module(self.module))
        return next(p for p in found if (p.kind, p.name) == (self.kind, self.name))


@dataclass
class Registry:
    """The plugins that one sweep can choose from."""

    #: The text of plugin files and their helpers, by the module name of each file.
    files: dict[str, Closure] = field(default_factory=dict)
    #: A line for each module that failed to import.
    failures: list[str] = field(default_factory=list)
    #: The plugins that came from files.
    from_files: list[Plugin] = field(default_factory=list)
    _plugins: dict[tuple[str, str], tuple[Plugin, str | None]] = field(default_factory=dict)
    _addresses: dict[tuple[str, str], Address] = field(default_factory=dict)

    @classmethod
    def load(cls, extra: Iterable[Any] = ()) -> "Registry":
        """Installed plugins, those of `__main__`, and `extra`, which holds paths and functions."""
        numba_cache.activate()
        fingerprint.forget_sources()
        extra = list(extra)
        registry = cls(_read_files(Path(item) for item in extra if not callable(item)))
        snapshot.install(registry.files)
        for entry in sources.entry_points():
            registry._add_module(entry.module)
        installed = set(registry._plugins)
        for name, closure in registry.files.items():
            path = list(sys.path)
            registry._add_module(name)
            if sys.path != path:
                registry.files[name] = _closure(closure.sources[name])  # It extended sys.path.
        for name in filter(sys.modules.get, registry.files):
            registry._adapt(sys.modules[name])
        registry.from_files = [
            p for key, (p, _) in registry._plugins.items() if key not in installed
        ]
        for function in filter(callable, extra):
            if plugin_of(function) is None:
                raise InputError(
                    f"{function!r} is no plugin: decorate it, as with @msbench.solver."
                )
        # Only under its own name, and unless it was passed: a notebook keeps old versions about.
        passed = {function.__name__ for function in filter(callable, extra)}
        named = [
            value
            for name, value in vars(sys.modules["__main__"]).items()
            if plugin_of(value) and value.__name__ == name and name not in passed
        ]
        for plugin in filter(None, map(plugin_of, [*named, *extra])):
            importable = fingerprint.is_importable(plugin.function)
            registry._add(plugin, plugin.function.__module__ if importable else None)
        return registry

    def paths(self) -> list[str]:
        """Those of the plugin files."""
        return [str(closure.sources[name].path) for name, closure in self.files.items()]

    def kinds(self) -> list[str]:
        """Those that users choose from."""
        return sorted({kind for kind, _ in self._plugins} - {"adapter", "check"})

    def names(self, kind: str) -> list[str]:
        return sorted(name for found, name in self._plugins if found == kind)

    def get(self, kind: str, name: str) -> Plugin:
        if (kind, name) not in self._plugins:
            error = unknown(kind, name, self.names(kind))
            raise InputError("\n".join([str(error), *self.failures]))
        return self._plugins[kind, name][0]

    def address(self, plugin: Plugin) -> Address:
        key = plugin.kind, plugin.name
        if key not in self._addresses:
            module = self._plugins[key][1]
            if module:
                address = Address(*key, module, fingerprint.of_module(module))
            else:
                address = _address_by_value(plugin)
            self._addresses[key] = address
        return self._addresses[key]

    def _add_module(self, name: str) -> None:
        try:
            module = import_module(name)
        except (Exception, SystemExit) as error:
            where = self.files[name].sources[name].path if name in self.files else name
            self.failures.append(f"plugin {where} failed to import: {_cause(error)}")
            return
        for plugin in plugins_in(module):
            # A re-export must not tie a plugin's key to the source of the module that made it.
            own = fingerprint.is_importable(plugin.function)
            self._add(plugin, plugin.function.__module__ if own else name)
        for child in pkgutil.iter_modules(getattr(module, "__path__", []), f"{name}."):
            if not child.name.rpartition(".")[2].startswith(("_", "test", "conftest")):
                self._add_module(child.name)

    def _adapt(self, module: ModuleType) -> None:
        """Let each plugin of the kind `adapter` make plugins of a file in another tool's form."""
        for adapter in [self.get("adapter", name) for name in self.names("adapter")]:
            for plugin in filter(
                None, map(plugin_of, adapter.function(module, self.names("solver")))
            ):
                self._add(plugin, None)

    def _add(self, plugin: Plugin, module: str | None) -> None:
        first, _ = self._plugins.setdefault((plugin.kind, plugin.name), (plugin, module))
        # A plugin file that another imports as a helper is run twice, which is no conflict.
        twice = first.origin == plugin.origin and fingerprint.is_importable(plugin.function)
        if first is not plugin and not twice:
            raise InputError(
                f"two {plugin.kind} plugins are named '{plugin.name}': "
                f"{first.origin} and {plugin.origin}. Rename one."
            )


def _address_by_value(plugin: Plugin) -> Address:
    import cloudpickle

    try:
        pickled = cloudpickle.dumps(plugin)
    except Exception as error:
        raise InputError(f"{plugin.kind} '{plugin.name}' cannot be pickled: {error}") from error
    identity = fingerprint.of_object([plugin.function, plugin.restart, plugin.layout])
    PICKLES[identity.digest] = pickled
    return Address(plugin.kind, plugin.name, None, identity)


def _read_files(paths: Iterable[Path]) -> dict[str, Closure]:
    closures: dict[str, Closure] = {}
    for path in dict.fromkeys(_plugin_files(paths)):
        content = path.read_bytes()
        name = _FILE_MODULE_PREFIX + fingerprint.digest(str(path))[:12]
        closures[name] = _closure(Source(name, str(path), content, loose=True))

    owners: dict[str, str | None] = {}
    for source in (s for closure in closures.values() for s in closure.sources.values()):
        if owners.setdefault(source.name, source.path) != source.path:
            raise InputError(
                f"plugins import two different modules named '{source.name}': "
                f"{owners[source.name]} and {source.path}. Rename one."
            )
    return closures


def _closure(root: Source) -> Closure:
    return sources.closure(root.name, os.path.dirname(str(root.path)), root)


def _plugin_files(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        found = Path(os.path.expanduser(path))
        if path.suffix != ".py" or not found.is_file():
            raise InputError(f"plugins: {path} is not a Python file that exists.")
        yield found.resolve()


def _cause(error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.name == "<module>"]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"
