"""What must be the same on the driver and a worker, for the trial keys to be true."""

import platform
from collections.abc import Iterable
from importlib import metadata, util
from pathlib import Path

from msbench.plugins import sources
from msbench.plugins.fingerprint import digest


def describe(libraries: Iterable[str]) -> dict[str, str]:
    """Versions of these distributions, and digests of msbench and the plugin packages in use."""
    return {name: _version(name) for name in libraries}


def names_for(libraries: Iterable[str], modules: Iterable[str]) -> list[str]:
    packages = {top for m in modules if sources.is_plugin_package(top := m.partition(".")[0])}
    return sorted({*libraries, *(f"source of {name}" for name in ("msbench", *packages))})


def differences(ours: dict[str, str], theirs: dict[str, str]) -> str:
    return "; ".join(
        f"{name} is {theirs.get(name)} there and {version} here"
        for name, version in ours.items()
        if theirs.get(name) != version
    )


def _version(name: str) -> str:
    if name == "python":
        return platform.python_version()
    if name.startswith("source of "):
        spec = util.find_spec(name.removeprefix("source of "))
        if spec is None or spec.origin is None:
            return "absent"
        origin = Path(spec.origin)
        files = sorted(origin.parent.rglob("*.py")) if spec.submodule_search_locations else [origin]
        return digest(*(file.read_bytes() for file in files))[:8]
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return "absent"
