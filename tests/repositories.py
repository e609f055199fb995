"""Scratch git repositories, in the working folder."""

import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[1]


def git(*words):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    return subprocess.check_output(["git", *identity, *words], text=True).strip()


def commit(subject="change"):
    git("add", "-A")
    git("commit", "-q", "--allow-empty", "-m", subject)
    return git("rev-parse", "HEAD")


def copy_of_msbench():
    """Make the working folder a repository whose one commit is msbench as it is now."""
    for name in git("-C", str(ROOT), "ls-files").splitlines():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, name)
    git("init", "-q", "-b", "main")
    commit()
