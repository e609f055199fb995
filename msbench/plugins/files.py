"""Read the plugin files that a user names, with the modules that they import."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from msbench.errors import InputError
from msbench.identity import sources
from msbench.identity.hashing import digest
from msbench.identity.sources import Closure, Source

_MODULE_PREFIX = "msbench_plugin_"


def read_plugin_files(paths: Iterable[Path]) -> dict[str, Closure]:
    """Read each file and its helpers. The result is keyed by the module name given to the file."""
    closures: dict[str, Closure] = {}
    for path in dict.fromkeys(_plugin_files(paths)):
        content = path.read_bytes()
        name = _MODULE_PREFIX + digest(str(path))[:12]
        closures[name] = closure_of(Source(name, str(path), content, loose=True))

    owners: dict[str, str | None] = {}
    for source in (s for closure in closures.values() for s in closure.sources.values()):
        if owners.setdefault(source.name, source.path) != source.path:
            raise InputError(
                f"plugins import two different modules named '{source.name}': "
                f"{owners[source.name]} and {source.path}. Rename one."
            )
    return closures


def closure_of(root: Source) -> Closure:
    """Follow the imports of a plugin file, looking for helpers beside it first."""
    return sources.closure(root.name, os.path.dirname(str(root.path)), root)


def _plugin_files(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        found = Path(os.path.expanduser(path))
        if path.suffix != ".py" or not found.is_file():
            raise InputError(f"plugins: {path} is not a Python file that exists.")
        yield found.resolve()
