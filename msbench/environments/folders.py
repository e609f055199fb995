"""The parts of environments on this machine's disk. Each is whole, or else is not there."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from msbench.identity.cache_folder import cache_folder
from msbench.model.guest import Part

MANIFEST = "manifest.json"


class BuildFailed(Exception):
    """A resolver or an installer has refused. The text is its own."""


@dataclass(frozen=True)
class Manifest:
    """What a part was built for, and the version of each package in it."""

    requested: str
    versions: dict[str, str]

    @classmethod
    def of(cls, part: Part) -> "Manifest":
        return cls(**json.loads((folder_of(part) / MANIFEST).read_text()))

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(json.dumps(asdict(self)))


def root() -> Path:
    return cache_folder() / "environments"


def folder_of(part: Part) -> Path:
    return root() / part.name


def is_built(part: Part) -> bool:
    return folder_of(part).is_dir()


def built_parts() -> list[Part]:
    return [
        Part(source, folder.name.removeprefix(f"{source}-"))
        for source in ("conda", "pypi")
        for folder in sorted(root().glob(f"{source}-*"))
    ]


@contextmanager
def drafting(task: str) -> Iterator[Path]:
    """Yield an empty folder, which is deleted afterwards unless it has been published.

    Processes with the same task take turns. Drafts that killed processes have left are deleted.
    """
    drafts = root() / "drafts"
    drafts.mkdir(parents=True, exist_ok=True)
    for other in drafts.glob("*.draft-*"):
        with suppress(Timeout), FileLock(other.with_suffix(".lock"), timeout=0):
            shutil.rmtree(other, ignore_errors=True)
    with FileLock(drafts / f"{task}.lock"):
        # The name is new each time, since a killed build's installer may still be writing.
        draft = Path(tempfile.mkdtemp(prefix=f"{task}.draft-", dir=drafts))
        try:
            yield draft
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def publish(draft: Path, target: Path) -> None:
    """Give a finished draft its name, unless another process has published the same content."""
    target.parent.mkdir(exist_ok=True)
    try:
        os.rename(draft, target)
    except OSError:
        if not target.is_dir():
            raise


def kept(key: str, fill: Callable[[Path], None]) -> Path:
    """Give the folder with this key, which is filled first if this machine does not have it."""
    target = root() / "files" / key
    if not target.is_dir():
        with drafting(key) as draft:
            fill(draft)
            publish(draft, target)
    return target


def remove(part: Part) -> None:
    with drafting(f"removing-{part.name}") as draft, suppress(FileNotFoundError):
        os.rename(folder_of(part), draft / "removed")


def recall(request: str) -> Part | None:
    """Give the part that a request was resolved to before, if that is still there."""
    with suppress(FileNotFoundError, ValueError):
        part = Part(*json.loads((root() / "requests" / request).read_text()))
        return part if is_built(part) else None
    return None


def remember(request: str, part: Part) -> None:
    (root() / "requests").mkdir(exist_ok=True)
    (root() / "requests" / request).write_text(json.dumps(part))
