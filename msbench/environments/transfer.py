"""Move a part of an environment to a machine that may reach no package index."""

import sysconfig
import tarfile
from pathlib import Path
from typing import IO

from msbench.environments import conda, folders
from msbench.model.guest import Part


def pack(part: Part, stream: IO[bytes]) -> None:
    """Write a part as a tar archive."""
    names = conda.PORTABLE if part.source == "conda" else (folders.MANIFEST, "site-packages")
    headers = {"comment": sysconfig.get_platform()}
    with tarfile.open(fileobj=stream, mode="w|", pax_headers=headers) as archive:
        for name in names:
            archive.add(folders.folder_of(part) / name, name)


def unpack(part: Part, path: Path) -> None:
    """Install a part from an archive that `pack` wrote, unless this machine has it by now."""
    with folders.drafting(part.name) as draft:
        if folders.is_built(part):
            return
        with tarfile.open(path) as archive:
            built_on, here = archive.pax_headers["comment"], sysconfig.get_platform()
            if built_on != here:
                raise ValueError(f"a solver's environment is for {built_on}, and this is {here}")
            archive.extractall(draft, filter="fully_trusted")  # The driver runs code here anyway.
        if part.source == "conda":
            conda.link_again(part, draft)
        folders.publish(draft, folders.folder_of(part))
