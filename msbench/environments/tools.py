"""The compilers and interpreters of other languages, and the versions that a machine has."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msbench.environments import conda, pypi
from msbench.model.guest import Part, Program


class Tool(NamedTuple):
    """A command that a language needs, and two ways to get it."""

    command: str
    system_package: str
    conda_package: str

    @property
    def advice(self) -> str:
        return (
            f"needs `{self.command}`, which is not on the PATH. Install {self.system_package}, "
            f"or let msbench fetch it with solver.requires=conda:{self.conda_package}, "
            "or with that as `requires` in its decorator"
        )


C = Tool("cc", "gcc or clang", "c-compiler")
CPP = Tool("c++", "g++ or clang", "cxx-compiler")
R = Tool("Rscript", "R", "r-matrix")
JULIA = Tool("julia", "Julia", "julia")
_BY_SUFFIX = {".c": C, ".cpp": CPP, ".cc": CPP, ".r": R, ".jl": JULIA}
#: How the name of an R package begins, in `requires` and among versions.
R_PREFIX = "r:"


def tool_for(program: Program | None) -> Tool | None:
    """Give the tool that runs a program, or None for a program that runs by itself."""
    return _BY_SUFFIX.get(Path(program.main).suffix.lower()) if program else None


def search_path(parts: Sequence[Part]) -> str:
    """Give the PATH on which an environment's commands come first."""
    own = [
        (conda.prefix_of(part) if part.source == "conda" else pypi.site_of(part)) / "bin"
        for part in parts
    ]
    return os.pathsep.join([*map(str, own), os.environ.get("PATH", os.defpath)])


def version_here(name: str) -> str | None:
    """Give this machine's version of a tool or of an R package, or None if it has none."""
    words = [name, "--version"]
    if name.startswith(R_PREFIX):
        package = name.removeprefix(R_PREFIX)
        words = [R.command, "-e", f"cat(format(packageVersion('{package}')))"]
    if not shutil.which(words[0]):
        return None
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    done = subprocess.run(words, text=True, check=False, **streams)  # type: ignore[call-overload]
    return None if done.returncode else (done.stdout or done.stderr).partition("\n")[0]
