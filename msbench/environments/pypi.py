"""The part of an environment that comes from PyPI, from folders or from git, through uv.

It is a plain folder of packages, which works wherever it is put.
"""

import os
import re
import subprocess
from collections.abc import Callable, Mapping
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name
from uv import find_uv_bin

from msbench.environments import folders, local
from msbench.environments.folders import BuildFailed, Manifest
from msbench.identity.distributions import distributions_in
from msbench.identity.hashing import digest
from msbench.model.guest import Part

#: What views and plugins need of any Python. The lack of pins lets a solver have old versions.
BASICS = (
    "cloudpickle", "filelock", "numba", "numpy", "packaging", "platformdirs", "psutil", "pydantic",
    "scipy", "threadpoolctl",
)  # fmt: skip
#: A package may depend on msbench, which the harness supplies itself.
_OVERRIDES = ["msbench-optim; sys_platform == 'none'"]


def site_of(part: Part) -> Path:
    return folders.folder_of(part) / "site-packages"


def build(
    lines: list[str],
    paths: list[Path],
    python: Path,
    present: Mapping[str, str],
    draft: Path,
    tell: Callable[[str], None],
) -> Part:
    """Resolve and install requirements, for a Python that has the `present` versions already."""
    resolved = _resolved(_with_copies(lines, paths, draft), python, present, draft)
    pins = [line for line in resolved if _name(line) not in present]
    tell(f"installing {len(pins)} packages")
    content = draft / "content"
    (site := content / "site-packages").mkdir(parents=True)
    listed = _listed(draft / "pins.txt", pins)
    _uv(
        "install",
        python,
        "--no-deps",
        "--compile-bytecode",
        f"--target={site}",
        "-r",
        listed,
    )

    installed = distributions_in(str(site))
    builds = (f"{package.key} {package.files_digest}" for package in installed)
    part = Part("pypi", digest(*builds)[:16])
    requested = " ".join(line for line in lines if line not in BASICS)
    Manifest(requested, {package.name: package.version for package in installed}).write(content)
    folders.publish(content, folders.folder_of(part))
    return part


def can_change(line: str) -> bool:
    """Whether a requirement names a branch or a tag of git, which must be looked up each time."""
    return "git+" in line and not re.search(r"@[0-9a-f]{40}\b", line)


def _with_copies(lines: list[str], paths: list[Path], draft: Path) -> list[str]:
    """Point the requirements that name folders at clean copies of those."""
    copies = {}
    for number, path in enumerate(filter(Path.is_dir, paths)):
        local.copy_sources(path, copy := draft / f"source-{number}" / path.name)
        copies[path.as_uri()] = copy.as_uri()
    addresses = (line.partition("[") for line in lines)
    return [
        copies.get(address, address) + bracket + extras for address, bracket, extras in addresses
    ]


def _resolved(lines: list[str], python: Path, present: Mapping[str, str], draft: Path) -> list[str]:
    # uv keeps the versions in its output file where it can, so little differs from the harness.
    output = _listed(draft / "resolved.txt", [f"{n}=={metadata.version(n)}" for n in BASICS])
    constraints = ["pydantic>=2", *(f"{name}=={version}" for name, version in present.items())]
    overrides = [] if any(map(_is_msbench, lines)) else _OVERRIDES
    _uv(
        "compile",
        python,
        _listed(draft / "wanted.txt", lines),
        f"--constraints={_listed(draft / 'present.txt', constraints)}",
        f"--overrides={_listed(draft / 'overrides.txt', overrides)}",
        f"--output-file={output}",
        "--no-header",
        "--no-annotate",
    )
    return output.read_text().splitlines()


def _is_msbench(line: str) -> bool:
    """Whether a requirement is a folder with another revision of msbench, for its solvers."""
    return line.startswith("file:") and Path(unquote(urlsplit(line).path), "msbench/jit").is_dir()


def _name(pin: str) -> str:
    return canonicalize_name(re.split(r"[^\w.-]", pin)[0])


def _listed(path: Path, lines: list[str]) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def _uv(verb: str, python: Path, *arguments: str | Path) -> None:
    words = [find_uv_bin(), "pip", verb, "--quiet", f"--python={python}", *arguments]
    # The working folder's project has settings of its own, which are not this solver's.
    done = subprocess.run(
        words, cwd=folders.root(), stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    if done.returncode:
        raise BuildFailed(os.fsdecode(done.stderr).strip())
