"""`msbench asv`: file a sweep among asv's results, under its commit."""

import json
import math
import re
import subprocess
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

from msbench.analysis import sides
from msbench.analysis.lookup import Rankings
from msbench.asv.ledger import Ledger
from msbench.asv.names import VERSION, title
from msbench.errors import InputError
from msbench.model.identities import Sweep
from msbench.model.record import TrialRecord
from msbench.model.status import Status
from msbench.plugins.ranking import Ranking
from msbench.store.files import replacing
from msbench.store.results import Results

_UNITS = {"time": "seconds", "steps": "steps", "peak_memory": "bytes"}


class Filed(NamedTuple):
    """What `file_sweep` has done."""

    folder: Path
    commit: str
    configurations: int
    remarks: list[str]


def file_sweep(results: Results, config: Path, commit: str | None) -> Filed:
    """File the folder's last sweep, with any others that were run at its commit."""
    trials = [trial for trial in results.records if trial.status is not Status.UNSUPPORTED]
    if not trials:
        raise InputError(f"{results.out} has no trials to file.")
    sweep = max((trial.sweep for trial in results.records), key=lambda sweep: sweep.number)
    side = sides.side_of([trial for trial in trials if trial.sweep.commit == sweep.commit])
    settings, root = _settings(config), config.absolute().parent
    repository = root / settings["repo"] if (root / settings["repo"]).is_dir() else root
    revision = commit or _commit_of(sweep)
    commit, seconds = _git(repository, "log", "-1", "--format=%H %ct", revision, "--").split()
    folder = root / settings.get("results_dir", "results")

    index: dict[str, Any] = _read(folder / "benchmarks.json") | {"version": 2}
    ledger, rankings, remarks = Ledger(folder, dict(index)), Rankings(results.registry), []
    by_machine: dict[str, dict[str, Any]] = defaultdict(dict)
    for series in side.series:
        if ledger.has_problem_changed(series):
            remarks.append(sides.changed_problem(series.label.overrides))
        if disturbed := sum(trial.disturbed for trial in series.trials.values()):
            remarks.append(f"the machine disturbed {disturbed} trials of {series.label.overrides}")
        configuration, name = series.any_trial.configuration, ledger.name_of(series)
        ranking = rankings.get(configuration.conditions.ranking)
        for measure, unit in _UNITS.items():
            benchmark = f"sweep.{name}.{measure}"
            index[benchmark] = {
                "name": benchmark,
                "pretty_name": title(configuration, measure),
                "code": series.label.plain,
                "type": "track",
                "unit": unit,
                "params": [],
                "param_names": [],
                "version": VERSION,
            }
            for machine in {trial.machine.id for trial in series.trials.values()}:
                own = [trial for trial in series.trials.values() if trial.machine.id == machine]
                by_machine[machine][benchmark] = [[_value(own, measure, ranking)], [], VERSION]
    _write(folder / "benchmarks.json", index)
    ledger.save()
    for machine, values in by_machine.items():
        _write_results(folder, machine, commit, int(seconds), values)
    if left_out := len(trials) - sum(len(series.trials) for series in side.series):
        remarks.append(f"{left_out} older trials were left out, for their commit, code or defaults")
    return Filed(folder, commit, len(side.series), remarks)


def _value(trials: list[TrialRecord], measure: str, ranking: Ranking) -> float | None:
    """Sum a measure up over the seeds. If any of them missed, asv is told of a failure."""
    if not all(map(ranking.succeeded, trials)):
        return None
    if measure == "peak_memory":
        return 1e6 * math.floor(1 + max(trial.peak_memory or 0 for trial in trials) / 1e6)
    return geometric_mean(trial.value(measure) for trial in trials)


def _write_results(
    folder: Path, cpu: str, commit: str, seconds: int, values: dict[str, Any]
) -> None:
    """Write one machine's results. A cluster's hosts come and go, so the CPU model names it."""
    machine = re.sub(r"\W+", "-", cpu).strip("-")
    _write(folder / machine / "machine.json", {"machine": machine, "version": 1})
    path = folder / machine / f"{commit[:8]}-msbench.json"
    content = {
        "commit_hash": commit,
        "date": 1000 * seconds,
        "env_name": "msbench",
        "python": "",
        "params": {"machine": machine},
        "requirements": {},
        "env_vars": {},
        "durations": {},
        "result_columns": ["result", "params", "version"],
        "version": 2,
        "results": _read(path).get("results", {}) | values,
    }
    _write(path, content)


def _commit_of(sweep: Sweep) -> str:
    if not sweep.commit or sweep.commit.endswith("-dirty"):
        cause = "with uncommitted changes" if sweep.commit else "outside a git repository"
        raise InputError(f"the sweep ran {cause}. Say which commit it stands for, with --commit.")
    return sweep.commit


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
