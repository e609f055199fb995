"""Read the plugin files that a user names, with the modules that they import."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from msbench.errors import InputError
from msbench.identity import sources
from msbench.identity.hashing import digest
from msbench.identity.sources import Closure, Source

_MODULE_PREFIX = "msbench_plugin_"
#: Gives the file to read in place of another.
Relocation = Callable[[Path], Path]


def read_plugin_files(paths: Iterable[Path], relocated: Relocation) -> dict[str, Closure]:
    """Read each file and its helpers. The result is keyed by the module name given to the file.

    The name comes from the file's path, and its text from the `relocated` one.
    """
    closures: dict[str, Closure] = {}
    for given in paths:
        path = Path(os.path.expanduser(given)).resolve()
        if given.suffix != ".py" or not (copy := relocated(path)).is_file():
            raise InputError(f"plugins: {given} is not a Python file that exists.")
        name = _MODULE_PREFIX + digest(str(path))[:12]
        closures[name] = closure_of(Source(name, str(copy), copy.read_bytes(), loose=True))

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
