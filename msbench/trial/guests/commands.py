"""The command that starts a guest. A program's files are written out, and compiled, once."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from msbench.environments import builder, conda, folders, pypi, tools
from msbench.identity import sources
from msbench.identity.hashing import digest
from msbench.identity.machine import this_machine
from msbench.model.guest import Environment, Guest, Program
from msbench.model.status import Status
from msbench.trial.failures import Ended
from msbench.trial.process_settings import for_solvers

SHIMS = Path(__file__).parent / "shims"
_C_OPTIONS = ("-O3", "-march=native")
_LINKED = (".c", ".cpp", ".cc", ".o", ".a", ".so")
_START_PYTHON = (
    "import site, sys; [site.addsitedir(folder) for folder in sys.argv[1:]]; "
    "from msbench.trial.guests.python_side import main; main()"
)
#: These would lead an environment's Python, R or Julia to the user's own packages.
_LIBRARY_PATHS = ("PYTHONPATH", "PYTHONHOME", "R_HOME", "R_LIBS", "R_LIBS_SITE")


def variables_for(environment: Environment, threads: int) -> dict[str, str]:
    """Give a guest's environment variables."""
    variables = for_solvers(threads) | {"PATH": tools.search_path(environment.parts)}
    for part in environment.parts:
        variables = {key: value for key, value in variables.items() if key not in _LIBRARY_PATHS}
        if part.source == "conda":
            variables["CONDA_PREFIX"] = variables["R_LIBS_USER"] = str(conda.prefix_of(part))
        else:  # Two versions of numba would keep overwriting each other's kernels.
            variables["NUMBA_CACHE_DIR"] = str(folders.folder_of(part))
    return variables


def command_for(guest: Guest, variables: Mapping[str, str], projects: Iterable[str]) -> list[str]:
    """`projects` are the importable packages of this Python that a plugin's code uses."""
    environment, program = guest.environment, guest.program
    _check_machine(environment)
    if program is None:
        return _python(environment, projects)
    tool = tools.tool_for(program)
    if tool in (tools.C, tools.CPP):
        return [str(_compiled(program, tool, environment, variables))]
    main = str(
        folders.kept(digest(repr(program.files)), lambda to: _write(program, to)) / program.main
    )
    if tool is tools.R:
        return [tool.command, "--no-init-file", *program.options, str(SHIMS / "msbench.R"), main]
    if tool is tools.JULIA:
        return [
            tool.command,
            "--startup-file=no",
            *program.options,
            str(SHIMS / "msbench.jl"),
            main,
        ]
    return [main, *program.options]


def _check_machine(environment: Environment) -> None:
    for name in environment.from_machine:
        planned, found = environment.versions[name], tools.version_here(name)
        if str(found) != planned:
            raise Ended(
                Status.ERROR,
                f"{name} is {found or 'absent'} on {this_machine().host}, but {planned} on the "
                "driver. Name a conda: package in solver.requires, which is then sent to workers",
            )


def _python(environment: Environment, projects: Iterable[str]) -> list[str]:
    """The environment's packages come before this Python's plugins, but after msbench itself."""
    if not environment.parts:
        return [sys.executable, "-P", "-c", _START_PYTHON]
    python, conda_site = builder.python_of(environment.parts)
    sites = [pypi.site_of(part) for part in environment.parts if part.source == "pypi"]
    entry_points = [entry.module for entry in sources.entry_points()]
    packages = {*projects, *(module.partition(".")[0] for module in entry_points)}
    plugins = [Path(place) for name in sorted(packages) if (place := sources.location_of(name))]
    folders_in_order = [
        _links([Path(str(sources.location_of("msbench")))]),
        *sites,
        *([conda_site] if conda_site else []),
        _links(plugins, entry_points),
    ]
    return [str(python), "-S", "-P", "-c", _START_PYTHON, *map(str, folders_in_order)]


def _links(targets: list[Path], entry_points: Iterable[str] = ()) -> Path:
    """Make a folder that offers some of this Python's packages, and none of their neighbours."""
    lines = [f"[{sources.ENTRY_POINT_GROUP}]", *(f"{name} = {name}" for name in entry_points)]

    def fill(folder: Path) -> None:
        for target in targets:
            (folder / target.name).symlink_to(target)
        (record := folder / f"links_{digest(*lines)}-0.dist-info").mkdir()
        (record / "entry_points.txt").write_text("\n".join(lines))

    return folders.kept(digest(repr(targets), *lines), fill)


def _compiled(
    program: Program, tool: tools.Tool, environment: Environment, variables: Mapping[str, str]
) -> Path:
    words = [str(shutil.which(tool.command, path=variables["PATH"])), *_C_OPTIONS, f"-I{SHIMS}"]
    for prefix in (conda.prefix_of(part) for part in environment.parts if part.source == "conda"):
        words += [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    words += ["-x", "c", str(SHIMS / "msbench.c"), "-x", "none"]
    words += [name for name in program.files if name.endswith(_LINKED)]
    words += [*program.options, "-Wl,-rpath,$ORIGIN", "-lm", "-o", "solver.out"]

    def fill(folder: Path) -> None:
        _write(program, folder)
        done = subprocess.run(words, cwd=folder, env=variables, capture_output=True, check=False)
        if done.returncode:
            printed = os.fsdecode(done.stderr)
            causes = re.findall(r".*(?:error|undefined reference).*", printed)
            first = causes[0] if causes else printed
            raise Ended(Status.ERROR, f"{program.main} does not compile: {first}", printed)

    shims = [path.read_bytes() for path in sorted(SHIMS.glob("*.[ch]"))]
    key = digest(repr(program.files), *words, *shims, environment.id, this_machine().cpu)
    return folders.kept(key, fill) / "solver.out"


def _write(program: Program, folder: Path) -> None:
    for name, content in program.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    (folder / program.main).chmod(0o700)
