"""An asv project on disk: its config, and the results that msbench adds to its folder."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msbench.asv.names import VERSION
from msbench.errors import InputError
from msbench.gate.git import git
from msbench.store.files import replacing

#: asv imports a plugin from outside itself only if its name begins with a dot.
PLUGIN = ".msbench.asv.plugin"
#: Each filed commit gets a ref under this, so that it outlives its branch.
REFS = "refs/msbench"
#: Our own list of benchmarks, since `asv run` rewrites asv's. asv reads every .json file there.
OWN_LIST = "msbench.benchmarks"


@dataclass(frozen=True)
class Project:
    repository: Path
    results: Path
    #: Whether its config lists the plugin, without which `asv publish` may leave results out.
    has_plugin: bool

    @classmethod
    def open(cls, config: Path) -> "Project":
        """Read a config, which is made if there is none."""
        from asv import util

        root = config.absolute().parent
        if not config.exists():
            git(root, "rev-parse", "HEAD")
            content = {"version": 1, "project": root.name, "repo": ".", "branches": ["HEAD"]}
            folders = {"results_dir": ".asv/results", "html_dir": ".asv/html"}
            _write(config, content | folders | {"plugins": [PLUGIN]})
            keep_out_of_git(root)
        try:
            settings = util.load_json(str(config), js_comments=True)
        except util.UserError as error:
            raise InputError(str(error)) from None
        repository = root / settings.get("repo", ".")
        return cls(
            repository=repository if repository.is_dir() else root,
            results=root / settings.get("results_dir", "results"),
            has_plugin=PLUGIN in settings.get("plugins", []),
        )

    @property
    def remarks(self) -> list[str]:
        advice = f'add "plugins": ["{PLUGIN}"] to asv\'s config, for `asv publish` to draw all this'
        return [] if self.has_plugin else [advice]

    def benchmarks(self) -> dict[str, Any]:
        """Give all that asv and msbench have listed, by name."""
        listed = _read(self.results / "benchmarks.json") | _read(self.results / OWN_LIST)
        return listed | {"version": 2}

    def add_benchmarks(self, added: Mapping[str, Any]) -> None:
        """List some benchmarks. Any of ours that `asv run` has dropped are put back."""
        _write(self.results / OWN_LIST, _read(self.results / OWN_LIST) | dict(added))
        _write(self.results / "benchmarks.json", self.benchmarks())

    def add_results(self, cpu: str, commit: str, values: Mapping[str, float | None]) -> None:
        """File a commit's values. Hosts come and go, so the CPU model names the machine."""
        machine = re.sub(r"\W+", "-", cpu).strip("-")
        _write(self.results / machine / "machine.json", {"machine": machine, "version": 1})
        path = self.results / machine / f"{commit[:8]}-msbench.json"
        results = {name: [[value], [], VERSION] for name, value in values.items()}
        content = {
            "commit_hash": commit,
            "date": 1000 * int(git(self.repository, "log", "-1", "--format=%ct", commit, "--")),
            "env_name": "msbench",
            "python": "",
            "params": {"machine": machine},
            "requirements": {},
            "env_vars": {},
            "durations": {},
            "result_columns": ["result", "params", "version"],
            "version": 2,
            "results": _read(path).get("results", {}) | results,
        }
        _write(path, content)
        git(self.repository, "update-ref", f"{REFS}/{commit[:8]}", commit)


def keep_out_of_git(root: Path) -> None:
    """Have git ignore the folder in which our configs put asv's results, unless it exists."""
    if not (root / ".asv").exists():
        with replacing(root / ".asv" / ".gitignore") as partial:
            partial.write_text("*\n")


def benchmark(name: str, title: str, label: str, unit: str) -> dict[str, Any]:
    """Describe a series for asv's list."""
    return {
        "name": name,
        "pretty_name": title,
        "code": label,
        "type": "track",
        "unit": unit,
        "params": [],
        "param_names": [],
        "version": VERSION,
    }


def _read(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text()) if path.exists() else {}


def _write(path: Path, content: dict[str, Any]) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(content, indent=1))
