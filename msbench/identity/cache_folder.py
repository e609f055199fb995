"""The folder in which this machine keeps what is slow to make again."""

import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """Give msbench's part of the user's cache folder, or a temporary one if that is read-only."""
    usual = Path(platformdirs.user_cache_dir("msbench"))
    if is_writable(usual):
        return usual
    # What is cached is run as code, so a folder that another user could fill will not do.
    temporary = Path(tempfile.gettempdir(), f"msbench-cache-{os.getuid()}")
    with suppress(OSError):
        temporary.mkdir(mode=0o700, exist_ok=True)
        status = temporary.lstat()
        if (status.st_uid, status.st_mode & ~stat.S_ISGID) == (os.getuid(), stat.S_IFDIR | 0o700):
            return temporary
    return Path(tempfile.mkdtemp(prefix="msbench-cache-"))


def is_writable(folder: Path) -> bool:
    """Create a folder if it is missing, and find out whether it takes a new file."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True
