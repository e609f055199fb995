"""Turn a solver's requirements into an environment, which is built unless this machine has it."""

import platform
import shutil
import sys
import sysconfig
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from time import monotonic

from packaging.utils import canonicalize_name

from msbench.environments import conda, folders, local, pypi, tools
from msbench.environments.folders import BuildFailed, Manifest
from msbench.environments.wanted import Wanted
from msbench.identity.distributions import distributions_in
from msbench.identity.hashing import digest
from msbench.model.guest import Environment, Part, Program
from msbench.model.status import Status

Tell = Callable[[str], None]


def python_of(parts: tuple[Part, ...]) -> tuple[Path, Path | None]:
    """Give the Python for an environment, with its folder of packages if it is conda's."""
    for prefix in (conda.prefix_of(part) for part in parts if part.source == "conda"):
        if (prefix / "bin" / "python").exists():
            folders = sysconfig.get_paths("posix_prefix", vars={"base": prefix})
            return prefix / "bin" / "python", Path(folders["purelib"])
    return Path(sys.executable), None


class Planner:
    """Checks requirements, and builds nothing. It notes whether there was anything to build."""

    def __init__(self) -> None:
        self.was_asked = False

    def environment(self, text: str, folder: Path, program: Program | None) -> Environment:
        """Give a solver's environment. A relative path in `text` starts from `folder`."""
        self.was_asked = True
        return Environment(digest(repr(Wanted.read(text, folder))))


class Builder(Planner):
    """Builds the environments of one sweep, and tells the user of each long step."""

    def __init__(self) -> None:
        super().__init__()
        self._tell, self._version_here = partial(print, file=sys.stderr), cache(tools.version_here)
        self._made: dict[tuple[str, Path, tools.Tool | None, bool], Environment] = {}

    def environment(self, text: str, folder: Path, program: Program | None) -> Environment:
        key = text, folder, tools.tool_for(program), program is None
        if key not in self._made:
            try:
                self._made[key] = self._make(text, Wanted.read(text, folder), program)
            except (BuildFailed, OSError) as error:
                cause = " ".join(str(error).split())
                fault = Status.ERROR, f"its environment, {text}, cannot be built: {cause}"
                self._tell(f"the environment {text} cannot be built:\n{error}")
                self._made[key] = Environment(digest("failed", text), fault=fault)
        return self._made[key]

    def _make(self, text: str, wanted: Wanted, program: Program | None) -> Environment:
        from_machine = [tools.R_PREFIX + package for package in wanted.r]
        specs = list(wanted.conda)
        if specs or not all(map(self._version_here, from_machine)):
            specs += [f"r-{package.lower()}" for package in wanted.r]
            from_machine = []
        parts: tuple[Part, ...] = (self._conda_part(text, specs),) if specs else ()
        lines = [*wanted.pypi, *(pypi.BASICS if text and not program else ())]
        if lines:
            parts += (self._pypi_part(text, lines, wanted.paths, parts),)

        versions = {} if program else {"python": platform.python_version()}
        for part in parts:
            versions |= Manifest.of(part).versions
        if tool := tools.tool_for(program):
            found = shutil.which(tool.command, path=tools.search_path(parts))
            if found is None:
                return Environment(digest("lacks", text), fault=(Status.UNSUPPORTED, tool.advice))
            if not Path(found).is_relative_to(folders.root()):
                from_machine.append(tool.command)
        versions |= {name: str(self._version_here(name)) for name in from_machine}
        identity = digest(repr(parts), repr(sorted(versions.items())))
        return Environment(identity, parts, versions, tuple(from_machine))

    def _conda_part(self, text: str, specs: list[str]) -> Part:
        return self._once(text, ["conda", *specs], lambda *how: conda.build(specs, *how))

    def _pypi_part(
        self, text: str, lines: list[str], paths: list[Path], below: tuple[Part, ...]
    ) -> Part:
        python, site = python_of(below)
        installed = distributions_in(str(site)) if site else []
        present = {str(canonicalize_name(package.name)): package.version for package in installed}
        stamps = [stamp for path in paths for stamp in local.stamps_of(path)]
        return self._once(
            text,
            ["pypi", *lines, *stamps, repr(below)],
            lambda *how: pypi.build(lines, paths, python, present, *how),
            may_recall=not any(map(pypi.can_change, lines)),
        )

    def _once(
        self,
        text: str,
        request: list[str],
        build: Callable[[Path, Tell], Part],
        may_recall: bool = True,
    ) -> Part:
        """Build a part, unless this request was resolved before. That needs no network."""
        key = digest(sysconfig.get_platform(), sys.implementation.cache_tag or "", *request)[:16]
        if may_recall and (part := folders.recall(key)):
            return part
        started = monotonic()

        def tell(step: str) -> None:
            self._tell(f"environment {text}: {step}")

        tell("resolving")
        with folders.drafting(key) as draft:
            # Another process may have built it while this one waited.
            part = (folders.recall(key) if may_recall else None) or build(draft, tell)
            folders.remember(key, part)
        tell(f"{part.name} is ready after {monotonic() - started:.0f} s")
        return part
