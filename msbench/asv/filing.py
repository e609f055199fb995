"""`msbench asv`: file a sweep among asv's results, under its commit."""

import json
import math
import re
import subprocess
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from msbench.asv.names import VERSION, identifier, title
from msbench.errors import InputError
from msbench.store.files import replacing
from msbench.store.results import Results, Row

_MEASURES = {"time": "seconds", "steps": "steps", "peak_memory": "bytes"}


def file_sweep(results: Results, config: Path, commit: str | None) -> tuple[Path, str, int]:
    """Returns asv's results folder, the commit, and how many configurations were filed."""
    rows = [row for row in results.rows() if row["status"] != "unsupported"]
    if not rows:
        raise InputError(f"{results.out} has no trials to file.")
    settings, root = _settings(config), config.absolute().parent
    repository = root / settings["repo"] if (root / settings["repo"]).is_dir() else root
    commit, seconds = _git(
        repository, "log", "-1", "--format=%H %ct", commit or _commit_of(rows), "--"
    ).split()
    folder = root / settings.get("results_dir", "results")

    index: dict[str, Any] = _read(folder / "benchmarks.json") | {"version": 2}
    groups: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in rows:
        groups[row["cpu"], row["label"]].append(row)
    by_cpu: dict[str, dict[str, Any]] = defaultdict(dict)
    for (cpu, label), members in groups.items():
        for measure, unit in _MEASURES.items():
            name = f"sweep.{identifier(label)}.{measure}"
            shown = title(members[0]["solver"], members[0]["problem"], measure, label)
            index[name] = {"name": name, "pretty_name": shown, "code": label, "type": "track"}
            index[name] |= {"unit": unit, "params": [], "param_names": [], "version": VERSION}
            by_cpu[cpu][name] = [[_summary(members, measure)], [], VERSION]
    _write(folder / "benchmarks.json", index)

    # A cluster's hosts come and go, so the CPU model stands for the machine.
    for cpu, values in by_cpu.items():
        machine = re.sub(r"\W+", "-", cpu).strip("-")
        _write(folder / machine / "machine.json", {"machine": machine, "version": 1})
        path = folder / machine / f"{commit[:8]}-msbench.json"
        header = {
            "commit_hash": commit,
            "date": 1000 * int(seconds),
            "env_name": "msbench",
            "python": "",
        }
        header |= {
            "params": {"machine": machine},
            "requirements": {},
            "env_vars": {},
            "durations": {},
        }
        body = {"result_columns": ["result", "params", "version"], "version": 2}
        _write(path, header | body | {"results": _read(path).get("results", {}) | values})
    return folder, commit, len(groups)


def _summary(rows: list[Row], measure: str) -> float | None:
    """The geometric mean over seeds. If any seed missed, asv is told of a failure."""
    endings = ("solved",) if rows[0]["rank"] == "time" else ("solved", "finished")
    if any(row["status"] not in endings for row in rows):
        return None
    if measure == "peak_memory":
        return 1e6 * math.floor(1 + max(row[measure] or 0 for row in rows) / 1e6)
    return geometric_mean(row[measure] for row in rows)


def _commit_of(rows: list[Row]) -> str:
    """Reused rows keep the commit that they ran at, so the newest row's counts."""
    commit = max(rows, key=lambda row: row["trial"])["commit"]
    if not commit or commit.endswith("-dirty"):
        cause = "with uncommitted changes" if commit else "outside a git repository"
        raise InputError(f"the sweep ran {cause}. Say which commit it stands for, with --commit.")
    return commit


def _settings(config: Path) -> dict[str, Any]:
    from asv import util

    if not config.exists():
        branch = _git(config.absolute().parent, "rev-parse", "--abbrev-ref", "HEAD")
        folders = {"results_dir": ".asv/results", "html_dir": ".asv/html"}
        project = config.absolute().parent.name
        _write(
            config, {"version": 1, "project": project, "repo": ".", "branches": [branch]} | folders
        )
    try:
        return {"repo": "."} | util.load_json(str(config), js_comments=True)
    except util.UserError as error:
        raise InputError(str(error)) from None


def _git(folder: Path, *arguments: str) -> str:
    done = subprocess.run(
        ["git", "-C", folder, *arguments], capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise InputError(f"git {arguments[0]} failed in {folder}: {done.stderr.strip()}")
    return done.stdout.strip()


def _read(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text()) if path.exists() else {}


def _write(path: Path, content: dict[str, Any]) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(content, indent=1))
