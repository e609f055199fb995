"""Read the text of `requires`."""

import os
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement

from msbench.errors import InputError

_URL = re.compile(r"(git\+)?(https?|ssh|file)://")
_FILE_URL = re.compile(r"([\w.-]+(?P<extras>\[.*\])?@)?file://(?P<path>/.*)")
_PATH = re.compile(r"[.~/].*|.*/.*|.*\.(whl|tar\.gz|zip)")
_EXTRAS = re.compile(r"\[[\w,.-]+\]$")


@dataclass(frozen=True)
class Wanted:
    """Requirements by their source."""

    #: Lines for uv, in which each path has become a URL.
    pypi: list[str] = field(default_factory=list)
    conda: list[str] = field(default_factory=list)
    #: R packages, which the machine's R may supply.
    r: list[str] = field(default_factory=list)
    #: The local folders and files among those for uv.
    paths: list[Path] = field(default_factory=list)

    @classmethod
    def read(cls, text: str, folder: Path) -> "Wanted":
        """Check the requirements. A relative path starts from `folder`."""
        wanted = cls()
        for word in _words(text):
            source, _, package = word.partition(":")
            if local := _local_package(word, folder):
                if not local.path.exists():
                    raise InputError(f"solver.requires: {local.path} does not exist.")
                wanted.paths.append(local.path)
                wanted.pypi.append(local.path.as_uri() + local.extras)
            elif source == "conda":
                wanted.conda.append(_conda_package(package))
            elif source == "r" and re.fullmatch(r"[A-Za-z][\w.]*", package):
                wanted.r.append(package)
            elif _URL.match(word) or _is_requirement(word):
                wanted.pypi.append(word)
            else:
                raise InputError(
                    f"solver.requires: {word!r} is no requirement. Write them without inner "
                    "spaces, as in 'scikit-learn==1.4.2 numpy<2 conda:gsl ./my_library'."
                )
        return wanted


class _Local(NamedTuple):
    path: Path
    extras: str


def with_paths_moved(text: str, folder: Path, moved: Callable[[Path], Path]) -> str:
    """Give the same requirements, with each local package at another place."""
    words = []
    for word in _words(text):
        local = _local_package(word, folder)
        words.append(f"{moved(local.path)}{local.extras}" if local else word)
    return shlex.join(words)


def _local_package(word: str, folder: Path) -> _Local | None:
    if address := _FILE_URL.fullmatch(word):
        word = unquote(address["path"]) + (address["extras"] or "")
    is_remote = _URL.match(word) or ("@" in word and _is_requirement(word))
    if is_remote or word.startswith("conda:") or not _PATH.fullmatch(word):
        return None
    extras = found[0] if (found := _EXTRAS.search(word)) else ""
    return _Local((folder / os.path.expanduser(word.removesuffix(extras))).resolve(), extras)


def _words(text: str) -> list[str]:
    try:
        return shlex.split(re.sub(r"\s+@\s+", "@", text))
    except ValueError as error:
        raise InputError(f"solver.requires={text!r}: {error}.") from None


def _is_requirement(word: str) -> bool:
    try:
        Requirement(word)
    except InvalidRequirement:
        return False
    return True


def _conda_package(spec: str) -> str:
    if not re.fullmatch(r"\w[\w.*+!<>=~,| -]*", spec):
        raise InputError(
            f"solver.requires: 'conda:{spec}' is no package of conda-forge, as conda:gsl>=2.7 is."
        )
    return spec
