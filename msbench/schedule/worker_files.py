"""A worker's copies of a sweep's data files, and of its solvers' environments."""

import os
import threading
from pathlib import Path

from msbench.environments import folders, transfer
from msbench.identity.hashing import file_digest
from msbench.model.call import File
from msbench.model.guest import Part
from msbench.model.trial import Trial


class WorkerFiles:
    """Finds each file under the driver's path, or else receives it into a folder.

    A part of an environment is looked for in this machine's cache, and is put there when it comes.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        #: The path on this machine for each digest, or None if that file has to be sent.
        self._paths: dict[str, str | None] = {}
        self._archives: dict[Part, Path] = {}
        self._looking = threading.Lock()

    def missing(self, files: set[File | Part]) -> list[File | Part]:
        """List those of the files that are not here yet."""
        with self._looking:
            for file in files:
                if file.digest not in self._paths:
                    self._paths.setdefault(file.digest, _own_copy(file))
                if isinstance(file, Part) and (archive := self._archives.pop(file, None)):
                    transfer.unpack(file, archive)
                    archive.unlink()
                    self._paths[file.digest] = str(folders.folder_of(file))
        return [file for file in files if self._paths[file.digest] is None]

    def receive(self, file: File | Part, offset: int, chunk: bytes) -> None:
        """Store a chunk of a file. An empty chunk ends it."""
        name = Path(file.path).name if isinstance(file, File) else f"{file.name}.tar"
        path = self._folder / file.digest / name
        if self._paths.get(file.digest):
            return
        path.parent.mkdir(exist_ok=True)
        with path.open("r+b" if offset else "wb") as out:
            out.seek(offset)
            out.write(chunk)
        if not chunk and isinstance(file, Part):
            self._archives[file] = path
        elif not chunk:
            self._paths[file.digest] = str(path)

    def point_at_copies(self, trial: Trial) -> None:
        """Give this worker's copy of a trial the paths that its files have on this machine."""
        for call in trial.calls.with_references() if self._paths else ():
            for files in call.files.values():
                files[:] = [file._replace(path=str(self._paths[file.digest])) for file in files]


def _own_copy(file: File | Part) -> str | None:
    if isinstance(file, Part):
        return str(folders.folder_of(file)) if folders.is_built(file) else None
    path = Path(file.path)
    is_here = os.access(path, os.R_OK) and path.is_file() and file_digest(path) == file.digest
    return file.path if is_here else None
