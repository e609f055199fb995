"""A worker's copies of a sweep's data files."""

import os
import threading
from pathlib import Path

from msbench.identity.hashing import file_digest
from msbench.model.call import File
from msbench.model.trial import Trial


class WorkerFiles:
    """Finds each file under the driver's path, or else receives it into a folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        #: The path on this machine for each digest, or None if that file has to be sent.
        self._paths: dict[str, str | None] = {}
        self._looking = threading.Lock()

    def missing(self, files: set[File]) -> list[File]:
        """List those of the files that are not here yet."""
        with self._looking:
            for file in files:
                if file.digest not in self._paths:
                    self._paths.setdefault(file.digest, file.path if _is_here(file) else None)
        return [file for file in files if self._paths[file.digest] is None]

    def receive(self, file: File, offset: int, chunk: bytes) -> None:
        """Store a part of a file. An empty part ends it."""
        path = self._folder / file.digest / Path(file.path).name
        if self._paths.get(file.digest):
            return
        path.parent.mkdir(exist_ok=True)
        with path.open("r+b" if offset else "wb") as out:
            out.seek(offset)
            out.write(chunk)
        if not chunk:
            self._paths[file.digest] = str(path)

    def point_at_copies(self, trial: Trial) -> None:
        """Give this worker's copy of a trial the paths that its files have on this machine."""
        for call in trial.calls.with_references() if self._paths else ():
            for files in call.files.values():
                files[:] = [file._replace(path=str(self._paths[file.digest])) for file in files]


def _is_here(file: File) -> bool:
    path = Path(file.path)
    return os.access(path, os.R_OK) and path.is_file() and file_digest(path) == file.digest
