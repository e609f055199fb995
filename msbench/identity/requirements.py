"""What must be the same on the driver and on a worker, for the trials' ids to be true."""

from collections.abc import Iterable, Mapping

from msbench.identity import sources
from msbench.identity.hashing import digest, file_digest
from msbench.identity.libraries import InstalledLibraries

_SOURCE = "source of "


def source_requirements(modules: Iterable[str]) -> list[str]:
    """Name the source of msbench, and that of each package that these modules belong to."""
    packages = {"msbench", *(module.partition(".")[0] for module in modules)}
    return [_SOURCE + package for package in sorted(packages)]


def installed(names: Iterable[str]) -> dict[str, str]:
    """Look up each library's version, or the hash of each package's source, in this process."""
    environment = InstalledLibraries()
    return {
        name: _source_digest(name) if name.startswith(_SOURCE) else environment.version_of(name)
        for name in names
    }


def differences(planned: Mapping[str, str], found: Mapping[str, str]) -> str:
    """Say how a worker differs from the driver, or give "" if it does not."""
    return "; ".join(
        f"{name} is {found.get(name)} there and {version} here"
        for name, version in planned.items()
        if found.get(name) != version
    )


def _source_digest(name: str) -> str:
    package = name.removeprefix(_SOURCE)
    if sources.folder_of(package) is None:
        return "absent"
    files = [path for path in sources.files_of(package) if path.suffix == ".py"]
    return digest(*map(file_digest, files))[:8]
