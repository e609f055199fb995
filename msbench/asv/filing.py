"""`msbench asv`: file a sweep among asv's results, under its commit."""

import math
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from msbench.analysis import sides
from msbench.analysis.lookup import Rankings
from msbench.asv.ledger import Ledger
from msbench.asv.names import title
from msbench.asv.project import Project, benchmark
from msbench.errors import InputError
from msbench.gate.git import commit_of
from msbench.model.identities import Sweep
from msbench.model.record import TrialRecord
from msbench.model.status import Status
from msbench.plugins.ranking import Ranking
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
    project = Project.open(config)
    commit = commit_of(project.repository, commit or _commit_of(sweep))
    ledger, rankings = Ledger(project.results, project.benchmarks()), Rankings(results.registry)
    remarks, listed = project.remarks, {}
    by_machine: dict[str, dict[str, float | None]] = defaultdict(dict)
    for series in side.series:
        if ledger.has_problem_changed(series):
            remarks.append(sides.changed_problem(series.label.overrides))
        if disturbed := sum(trial.disturbed for trial in series.trials.values()):
            remarks.append(f"the machine disturbed {disturbed} trials of {series.label.overrides}")
        configuration, name = series.any_trial.configuration, ledger.name_of(series)
        ranking = rankings.get(configuration.conditions.ranking)
        for measure, unit in _UNITS.items():
            full_name = f"sweep.{name}.{measure}"
            shown = title(configuration, measure)
            listed[full_name] = benchmark(full_name, shown, series.label.plain, unit)
            for machine in {trial.machine.id for trial in series.trials.values()}:
                own = [trial for trial in series.trials.values() if trial.machine.id == machine]
                by_machine[machine][full_name] = _value(own, measure, ranking)
    project.add_benchmarks(listed)
    ledger.save()
    for machine, values in by_machine.items():
        project.add_results(machine, commit, values)
    if left_out := len(trials) - sum(len(series.trials) for series in side.series):
        remarks.append(f"{left_out} older trials were left out, for their commit, code or defaults")
    return Filed(project.results, commit, len(side.series), remarks)


def _value(trials: list[TrialRecord], measure: str, ranking: Ranking) -> float | None:
    """Sum a measure up over the seeds. If any of them missed, asv is told of a failure."""
    if not all(map(ranking.succeeded, trials)):
        return None
    if measure == "peak_memory":
        return 1e6 * math.floor(1 + max(trial.peak_memory or 0 for trial in trials) / 1e6)
    return geometric_mean(trial.value(measure) for trial in trials)


def _commit_of(sweep: Sweep) -> str:
    if not sweep.commit or sweep.commit.endswith("-dirty"):
        cause = "with uncommitted changes" if sweep.commit else "outside a git repository"
        raise InputError(f"the sweep ran {cause}. Say which commit it stands for, with --commit.")
    return sweep.commit
