"""The part of an environment that comes from conda-forge, through py-rattler.

Its folder has the `prefix`, and the unpacked `packages` that the prefix's files are linked to.
"""

import asyncio
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from msbench.environments import folders
from msbench.environments.folders import BuildFailed, Manifest
from msbench.identity.cache_folder import cache_folder
from msbench.identity.hashing import digest
from msbench.model.guest import Part

#: What another machine needs, to link a prefix of its own without a network.
PORTABLE = (folders.MANIFEST, "packages", "prefix/conda-meta")


def prefix_of(part: Part) -> Path:
    return folders.folder_of(part) / "prefix"


def build(specs: list[str], draft: Path, tell: Callable[[str], None]) -> Part:
    """Resolve and install some packages."""
    import rattler

    # A solver's function can only be sent to the same version of Python.
    python = f"python {sys.version_info.major}.{sys.version_info.minor}.*"
    records = _finished(
        lambda: rattler.solve(
            ["conda-forge"],
            specs,
            gateway=_gateway(),
            virtual_packages=rattler.VirtualPackage.detect(),
            constraints=[python],
        )
    )
    part = Part("conda", digest(*sorted(record.sha256 or b"" for record in records))[:16])
    if not folders.is_built(part):
        megabytes = sum(record.size or 0 for record in records) / 1e6
        tell(f"downloading {len(records)} packages from conda-forge, {megabytes:,.0f} MB")
        versions = {record.name.normalized: str(record.version) for record in records}
        Manifest(" ".join(f"conda:{spec}" for spec in specs), versions).write(draft)
        _install(records, part, draft)
        folders.publish(draft, folders.folder_of(part))
    return part


def link_again(part: Part, draft: Path) -> None:
    """Make the prefix in a draft that has another machine's `PORTABLE` files."""
    import rattler

    listed = sorted((draft / "prefix" / "conda-meta").glob("*.json"))
    records = [rattler.PrefixRecord.from_path(path) for path in listed]
    for path in listed:
        path.unlink()
    _install(records, part, draft)


def unpack_alone(spec: str, folder: Path) -> None:
    """Fetch one package for its files, without what it depends on."""
    import rattler

    found = _finished(
        lambda: _gateway().query(["conda-forge"], ["linux-64"], [spec], recursive=False)
    )
    options: dict[str, Any] = {"cache_dir": folder / "packages", "show_progress": False}
    _finished(lambda: rattler.install(found[0][:1], folder / "prefix", **options))


def _gateway() -> Any:
    import rattler

    return rattler.Gateway(cache_dir=cache_folder() / "conda-index")


def _install(records: list[Any], part: Part, draft: Path) -> None:
    import rattler

    _finished(
        lambda: rattler.install(
            records,
            draft / "prefix",
            cache_dir=draft / "packages",
            alternative_target_prefix=prefix_of(part),
            execute_link_scripts=False,
            show_progress=sys.stderr.isatty(),
        )
    )


def _finished(start: Callable[[], Coroutine[Any, Any, Any]]) -> Any:
    """Run a call of rattler in a thread, since a notebook's own thread has an event loop."""
    outcome: Future[Any] = Future()

    def run() -> None:
        try:
            outcome.set_result(asyncio.run(start()))
        except Exception as error:  # rattler's exceptions share no base class.
            outcome.set_exception(BuildFailed(str(error)))

    threading.Thread(target=run, daemon=True).start()  # Ctrl-C does not wait for a download.
    return outcome.result()
