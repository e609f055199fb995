"""Read the text of `requires`."""

import os
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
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
            if address := _FILE_URL.fullmatch(word):
                word = unquote(address["path"]) + (address["extras"] or "")
            source, _, package = word.partition(":")
            if source == "conda":
                wanted.conda.append(_conda_package(package))
            elif source == "r" and re.fullmatch(r"[A-Za-z][\w.]*", package):
                wanted.r.append(package)
            elif _URL.match(word) or ("@" in word and _is_requirement(word)):
                wanted.pypi.append(word)
            elif _PATH.fullmatch(word):
                extras = found[0] if (found := _EXTRAS.search(word)) else ""
                wanted.paths.append(_existing(word.removesuffix(extras), folder))
                wanted.pypi.append(wanted.paths[-1].as_uri() + extras)
            elif _is_requirement(word):
                wanted.pypi.append(word)
            else:
                raise InputError(
                    f"solver.requires: {word!r} is no requirement. Write them without inner "
                    "spaces, as in 'scikit-learn==1.4.2 numpy<2 conda:gsl ./my_library'."
                )
        return wanted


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


def _existing(text: str, folder: Path) -> Path:
    path = (folder / os.path.expanduser(text)).resolve()
    if not path.exists():
        raise InputError(f"solver.requires: {path} does not exist.")
    return path
