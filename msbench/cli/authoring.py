"""`msbench new` and `msbench check`."""

import json
import keyword
import re
import shlex
from importlib.metadata import distribution
from pathlib import Path
from string import Template

from msbench import api
from msbench.cli import terminal
from msbench.config.compose import PACKAGED
from msbench.errors import InputError
from msbench.plugins.registry import Registry

_TEMPLATES = PACKAGED / "templates"
_RUNS = {
    "solver": "problem=lasso solver=$name,fista",
    "numba": "problem=lasso solver=$name,cd",
    **dict.fromkeys(("c", "r", "julia"), "problem=lasso solver=$name,cd"),
    "problem": "problem=$name",
    "data": "problem=lasso data=$name",
}
#: The name and the files' suffix of each other language.
_LANGUAGES = {"c": ("C", ".c"), "r": ("R", ".R"), "julia": ("Julia", ".jl")}
#: Names that the templates use for something else.
_TAKEN = ("np", "solver", "problem", "data", "kernel", "columns", "msbench")


def write_new(name: str, kind: str) -> None:
    name = name.removesuffix(".py")
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or keyword.iskeyword(name) or name in _TAKEN:
        raise InputError(f"'{name}' cannot name a plugin. Use a name like my_solver.")
    plugin_kind = kind if kind in ("problem", "data") else "solver"
    if name in Registry.load().names(plugin_kind):
        raise InputError(f"there is a {plugin_kind} named '{name}' already.")
    files = {Path(f"{name}.py"): _TEMPLATES / f"{kind}.py.txt"}
    steps = [f"msbench check {name}.py", f"msbench run 'plugins=[{name}.py]' {_RUNS.get(kind)}"]
    language, suffix = _LANGUAGES.get(kind, ("", ""))
    if language:
        files = {Path(name + end): _TEMPLATES / f"program{end}.txt" for end in (".py", suffix)}
    if kind == "package":
        sources = (_TEMPLATES / kind).rglob("*.txt")
        files = {
            Path(name, path.relative_to(_TEMPLATES / kind)).with_suffix(""): path
            for path in sources
        }
        files[Path(name, "src", name, "__init__.py")] = _TEMPLATES / "solver.py.txt"
        steps = [f"cd {name}", "pip install -e '.[test]'", "pytest", "msbench run experiment.yaml"]
    targets = [Path(name)] if kind == "package" else list(files)
    for existing in filter(Path.exists, targets):
        raise InputError(f"{existing} exists already, and was left as it is.")
    target = " and ".join(map(str, targets))
    values = {"name": name, "msbench": _origin(), "language": language, "suffix": suffix}
    try:
        for path, template in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(Template(template.read_text("utf-8")).substitute(values), "utf-8")
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}.") from None
    terminal.say(f"Wrote {target}. Next:")
    for step in steps:
        terminal.say(f"  {Template(step).substitute(name=name)}")


def _origin() -> str:
    """Name the clone, wheel or repository that msbench came from, quoted for a command in JSON."""
    record = json.loads(distribution("msbench-optim").read_text("direct_url.json") or "{}")
    url = ("git+" if "vcs_info" in record else "") + record.get("url", "msbench-optim")
    return json.dumps(shlex.quote(url))[1:-1]


def report_findings(files: list[Path]) -> int:
    """Print each check as it ends, and return the exit status."""
    faults = total = 0
    for finding in api.findings(files):
        total += 1
        if finding.fault:
            faults += 1
        verdict, style = ("FAIL", "red") if finding.fault else ("ok", None)
        cause = f": {finding.fault}" if finding.fault else ""
        terminal.say(f"{verdict:<5}{finding.subject}: {finding.check}{cause}", style)
    terminal.say(f"{total - faults} of {total} checks passed.", "bold")
    return 1 if faults else 0
