"""Read the user's repository, and copy its revisions, without changing anything in it."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msbench.errors import InputError
from msbench.plan.checkout import Checkout

WORKING_TREE = "."


def git(folder: Path, *arguments: str | Path) -> str:
    """Run git in a folder, and give what it printed."""
    # A hook sets variables that would point every command at the user's own index.
    own = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_INDEX_FILE")}
    words = ["git", "-C", folder, *arguments]
    done = subprocess.run(words, env=own, capture_output=True, check=False)
    if done.returncode:
        raise InputError(
            f"git {arguments[0]} failed in {folder}: {os.fsdecode(done.stderr).strip()}"
        )
    return os.fsdecode(done.stdout).strip()


def repository() -> Path:
    """Find the top of the working folder's repository."""
    return Path(git(Path.cwd(), "rev-parse", "--show-toplevel")).resolve()


def commit_of(root: Path, revision: str) -> str:
    try:
        return git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except InputError:
        raise InputError(
            f"'{revision}' is no revision of {root}. In a shallow clone, fetch it first."
        ) from None


@contextmanager
def checked_out(root: Path, revision: str) -> Iterator[Checkout]:
    """Copy a revision, or for "." the working tree less what git ignores, to a temporary folder.

    The copy is a clone, since a package may take its version from git.
    """
    commit = commit_of(root, "HEAD" if revision == WORKING_TREE else revision)
    with tempfile.TemporaryDirectory(prefix="msbench-") as folder:
        tree = Path(folder, root.name).resolve()
        git(root, "clone", "--quiet", "--shared", "--no-checkout", root, tree)
        if revision == WORKING_TREE:
            git(tree, "reset", "--quiet", commit)
            _copy_working_tree(root, tree)
        else:
            git(tree, "checkout", "--quiet", "--detach", commit)
            _copy_submodules(root, tree)
        yield Checkout(revision, None if revision == WORKING_TREE else commit, root, tree)


def _copy_working_tree(source: Path, tree: Path) -> None:
    listed = git(source, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in filter(None, listed.split("\0")):
        path, copy = source / name, tree / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink() or path.is_file():
            shutil.copy(path, copy, follow_symlinks=False)
        elif (path / ".git").exists():
            _copy_working_tree(path, copy)


def _copy_submodules(source: Path, tree: Path) -> None:
    """Check out each submodule that the user has, from their own clone of it."""
    for entry in git(tree, "ls-files", "-z", "--stage").split("\0"):
        description, _, name = entry.partition("\t")
        if not description.startswith("160000"):
            continue
        if not (source / name / ".git").exists():
            text = f"warning: the submodule {name} is empty. `git submodule update --init` fills it"
            print(text, file=sys.stderr)
        else:
            git(tree, "clone", "--quiet", "--shared", "--no-checkout", source / name, tree / name)
            git(tree / name, "checkout", "--quiet", "--detach", description.split()[1])
            _copy_submodules(source / name, tree / name)
