"""Read what installers record about each library: its version, its files and its requirements."""

import json
import os
import re
from collections.abc import Iterator
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from msbench.identity.hashing import digest

#: Extras with such names hold tools for a library's developers, and nothing that it runs.
_DEVELOPMENT_EXTRA = re.compile(
    r"all|bench|build|dev|doc|example|full|lint|maint|plot|style|test|typ|viz"
)


class Distribution:
    """What an installer recorded about one library."""

    def __init__(self, path: Path) -> None:
        self.folder = str(path.parent)
        self.key = canonicalize_name(path.stem.partition("-")[0])
        self._files = metadata.PathDistribution(path)
        self._required: dict[str, list[Requirement]] = {}

    @cached_property
    def _metadata(self) -> metadata.PackageMetadata:
        return self._files.metadata

    @cached_property
    def _record(self) -> str:
        """The list of its files, each on a line with its hash."""
        return "\n" + (self._files.read_text("RECORD") or "")

    @cached_property
    def _top_level(self) -> list[str]:
        return (self._files.read_text("top_level.txt") or "").split()

    @property
    def name(self) -> str:
        return self._metadata["Name"] or self.key

    def provides(self, module: str) -> bool:
        if self._record.strip():
            return f"\n{module}/" in self._record or f"\n{module}." in self._record
        return module in self.modules

    @cached_property
    def modules(self) -> list[str]:
        """Its top-level modules. An editable install lists none, so its name stands in."""
        listed = set(re.findall(r"\n(\w+)(?:/__init__)?\.py,", self._record)) or self._top_level
        modules = sorted(listed or [self.key.replace("-", "_")])
        # Some wheels install their tests as a top-level package, which a project's own would hide.
        return [name for name in modules if not _DEVELOPMENT_EXTRA.match(name)] or modules

    @cached_property
    def version(self) -> str:
        version = self._metadata["Version"]
        origin = json.loads(self._files.read_text("direct_url.json") or "{}")
        if "vcs_info" in origin:
            return f"{version} ({origin['vcs_info']['commit_id'][:12]})"
        # conda builds every package from a folder, and then publishes it under its version.
        if "dir_info" in origin and "conda" not in (self._files.read_text("INSTALLER") or ""):
            python_files = (line for line in self._installed_files() if ".py," in line)
            return f"{version} ({digest(*python_files)[:8]})"
        return version

    @cached_property
    def files_digest(self) -> str:
        origin = json.loads(self._files.read_text("direct_url.json") or "{}")
        revision = origin.get("vcs_info", {}).get("commit_id", "")
        return digest(self.version, revision, "\n".join(self._installed_files()))

    def _installed_files(self) -> list[str]:
        """The lines of the record that do not depend on where, or by what, it was installed."""
        return sorted(
            line
            for line in self._record.splitlines()
            if not line.startswith("..") and ".dist-info/" not in line and ".pyc," not in line
        )

    @cached_property
    def backend_extras(self) -> list[str]:
        extras = self._metadata.get_all("Provides-Extra") or []
        return [extra for extra in extras if not _DEVELOPMENT_EXTRA.match(extra)]

    def requirements(self, extra: str) -> list[Requirement]:
        """What it requires on this platform, with this extra or, if that is empty, with none."""
        if extra not in self._required:
            self._required[extra] = [
                requirement
                for requirement in self._parsed_requirements(with_extras=bool(extra))
                if requirement.marker is None or requirement.marker.evaluate({"extra": extra})
            ]
        return self._required[extra]

    def _parsed_requirements(self, with_extras: bool) -> Iterator[Requirement]:
        for text in self._metadata.get_all("Requires-Dist") or self._files.requires or []:
            if with_extras or "extra" not in text.partition(";")[2]:
                try:
                    yield _parse_requirement(text)
                except InvalidRequirement:  # Old packages have versions that no longer parse.
                    yield Requirement(re.split(r"[^\w.-]", text)[0])


_parse_requirement = cache(Requirement)


def distributions_in(folder: str) -> list[Distribution]:
    """The distributions that are installed in one folder of the import path."""
    folder = os.path.abspath(folder)
    if not os.path.isdir(folder):
        return []
    names = sorted(
        name for name in os.listdir(folder) if name.endswith((".dist-info", ".egg-info"))
    )
    paths = [os.path.join(folder, name) for name in names]
    return [_read_distribution(path, _change_stamp(path)) for path in paths]


def _change_stamp(path: str) -> tuple[int, int]:
    """Something that changes whenever the distribution at this path is installed again."""
    files = [entry.path for entry in os.scandir(path)] if os.path.isdir(path) else [path]
    return len(files), max((os.stat(file).st_ctime_ns for file in files), default=0)


@cache
def _read_distribution(path: str, stamp: tuple[int, int]) -> Distribution:
    """Read a distribution once for each stamp."""
    return Distribution(Path(path))
