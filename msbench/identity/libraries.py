"""Find which installed libraries run under some code, and which build of each it is."""

import platform
import sys
from collections.abc import Iterable
from dataclasses import dataclass

from packaging.utils import canonicalize_name

from msbench.errors import InputError
from msbench.identity import sources
from msbench.identity.distributions import Distribution, distributions_in
from msbench.identity.hashing import digest, file_digest

#: Other libraries compute through these, whether or not a plugin imports them.
_FOUNDATIONS = ("numpy", "scipy", "numba")


@dataclass(frozen=True)
class Library:
    """One installed library."""

    #: The version, with the revision if it was installed from a repository or a folder. This is
    #: the same on every platform, so a worker's must equal the driver's.
    version: str
    #: A hash of its files, which also tells two builds of one version apart.
    build: str


class InstalledLibraries:
    """The libraries that this process would import now. It looks each one up once."""

    def __init__(self) -> None:
        self._folders: dict[str, list[Distribution]] = {}
        self._owners: dict[str, list[Distribution]] = {}
        self._named: dict[str, Distribution | None] = {}
        self._libraries: dict[str, Library] = {}

    def libraries_under(self, imported: Iterable[str], direct: Iterable[str]) -> dict[str, Library]:
        """The libraries that provide these top-level modules, and all that they require.

        Those in `direct`, which a plugin's own file imports, also bring the optional requirements
        that are installed, since a plugin may choose one as its backend.
        """
        found = {"python": Library(platform.python_version(), "")}
        pending: list[tuple[Distribution, str]] = []
        direct = set(direct)
        for module in sorted({*imported, *_FOUNDATIONS}):
            owners = self._owners_of(module)
            if not owners and sources.is_installed_library(module):
                found[module] = self._unpackaged(module)
            for owner in owners:
                extras = owner.backend_extras if module in direct else []
                pending += [(owner, extra) for extra in ("", *extras)]

        seen = set()
        while pending:
            distribution, extra = pending.pop()
            if (distribution, extra) in seen:
                continue
            seen.add((distribution, extra))
            found[distribution.name] = self._library(distribution)
            for requirement in distribution.requirements(extra):
                if required := self._distribution_named(requirement.name):
                    pending += [(required, extra) for extra in ("", *requirement.extras)]
        return dict(sorted(found.items()))

    def version_of(self, name: str) -> str:
        """The version of one library, as `libraries_under` gives it, or "absent"."""
        if name == "python":
            return platform.python_version()
        if distribution := self._distribution_named(name):
            return distribution.version
        return self._unpackaged(name).version if sources.folder_of(name) else "absent"

    def _installed_in(self, folder: str) -> list[Distribution]:
        if folder not in self._folders:
            self._folders[folder] = distributions_in(folder)
        return self._folders[folder]

    def _owners_of(self, module: str) -> list[Distribution]:
        """The distributions that installed the copy of a module that Python imports."""
        if module not in self._owners:
            folder = sources.folder_of(module)
            beside = self._installed_in(folder) if folder else []
            self._owners[module] = [found for found in beside if found.provides(module)]
        return self._owners[module]

    def _distribution_named(self, name: str) -> Distribution | None:
        """The first distribution of this name on the import path."""
        name = canonicalize_name(name)
        if name not in self._named:
            installed = (found for folder in sys.path for found in self._installed_in(folder))
            self._named[name] = next((found for found in installed if found.key == name), None)
        return self._named[name]

    def _library(self, distribution: Distribution) -> Library:
        """Describe a distribution. Where Python imports one of its modules from elsewhere, as from
        an editable install or a copy earlier on the path, those files count too."""
        if distribution.name not in self._libraries:
            elsewhere = [
                self._unpackaged(module).build
                for module in distribution.modules
                if sources.folder_of(module) not in (None, distribution.folder)
            ]
            build = digest(distribution.files_digest, *elsewhere)
            self._libraries[distribution.name] = Library(distribution.version, build)
            for module in distribution.modules:
                _remember(module, build)
        return self._libraries[distribution.name]

    def _unpackaged(self, module: str) -> Library:
        """Describe a module that no installer has listed, by the content of its files."""
        files = digest(*map(file_digest, sources.files_of(module)))
        return Library(f"({files[:8]})", files)


#: For each library's module that this process has imported: its build then, and its build now.
_IMPORTED_BUILDS: dict[str, tuple[str, str]] = {}


def _remember(module: str, build: str) -> None:
    if module in sys.modules:
        first, _ = _IMPORTED_BUILDS.get(module, (build, build))
        _IMPORTED_BUILDS[module] = first, build
    else:
        _IMPORTED_BUILDS.pop(module, None)


def refuse_replaced_imports() -> None:
    """Refuse to run trials in this process if it still holds a library that has been replaced."""
    for module, (first, now) in _IMPORTED_BUILDS.items():
        if first != now and module in sys.modules:
            raise InputError(f"{module} was installed again after it was imported. Restart Python.")
