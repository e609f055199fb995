"""`msbench new` and `msbench check`."""

import json
import keyword
import re
import shlex
from importlib.metadata import distribution
from pathlib import Path
from string import Template

from msbench import api
from msbench.asv.project import keep_out_of_git
from msbench.cli import terminal
from msbench.config.compose import PACKAGED
from msbench.errors import InputError
from msbench.plugins.registry import Registry
from msbench.store.files import replacing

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
    files, steps = _files_and_steps(name, kind)
    targets = [Path(name)] if kind == "package" else list(files)
    existing = list(filter(Path.exists, targets))
    if existing and (kind != "benchmarks" or existing == targets):
        others = " So do all the other files." if len(targets) > 1 and existing == targets else ""
        raise InputError(f"{existing[0]} exists already, and was left as it is.{others}")
    language, suffix = _LANGUAGES.get(kind, ("", ""))
    values = {"name": name, "msbench": _origin(), "language": language, "suffix": suffix}
    for path, template in files.items():
        if path in existing:
            terminal.say(f"{path} exists already, and was left as it is.", "yellow")
        else:
            with replacing(path) as partial:
                text = Template(template.read_text("utf-8")).substitute(values)
                partial.write_text(text, "utf-8")
    if kind == "benchmarks":
        keep_out_of_git(Path())
    terminal.say(f"Wrote {', '.join(str(path) for path in targets if path not in existing)}. Next:")
    for step in steps:
        terminal.say(f"  {step}")
    if kind == "benchmarks" and "file://" in values["msbench"]:
        terminal.say(
            f"The workflow and asv.conf.json install msbench from {values['msbench']}. Before CI "
            "runs them, put in an address that it can reach, such as a git URL.",
            "yellow",
        )


def _files_and_steps(name: str, kind: str) -> tuple[dict[Path, Path], list[str]]:
    """Give the template of each file to write, and the commands that a user runs next."""
    if kind == "package":
        files = _in_folder(kind, Path(name), name)
        files[Path(name, "src", name, "__init__.py")] = _TEMPLATES / "solver.py.txt"
        steps = [f"cd {name}", "pip install -e '.[test]'", "pytest", "msbench run experiment.yaml"]
        return files, steps
    if kind == "benchmarks":
        files = _in_folder(kind, Path(), name)
        files[Path("asv.conf.json")] = _TEMPLATES / "package" / "asv.conf.json.txt"
        steps = [f"msbench check benchmarks/{name}_solver.py"]
        return files, [*steps, "msbench continuous HEAD . benchmarks/experiment.yaml"]
    files = {Path(f"{name}.py"): _TEMPLATES / f"{kind}.py.txt"}
    if kind in _LANGUAGES:
        ends = ".py", _LANGUAGES[kind][1]
        files = {Path(name + end): _TEMPLATES / f"program{end}.txt" for end in ends}
    run = Template(_RUNS[kind]).substitute(name=name)
    return files, [f"msbench check {name}.py", f"msbench run 'plugins=[{name}.py]' {run}"]


def _in_folder(kind: str, target: Path, name: str) -> dict[Path, Path]:
    """Map the templates in a kind's folder to their places. A file's name may be a template too."""
    files = {}
    for path in sorted((_TEMPLATES / kind).rglob("*.txt")):
        relative = Template(str(path.relative_to(_TEMPLATES / kind))).substitute(name=name)
        files[(target / relative).with_suffix("")] = path
    return files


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
