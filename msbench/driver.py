"""Carry a planned sweep out: reuse what is stored, run the rest, and check the study's claims."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from sqlite3 import Connection
from time import time

from msbench.analysis import claims, rates
from msbench.analysis.lookup import Rankings
from msbench.bulk import collector_paused
from msbench.config.settings import Local
from msbench.errors import InputError
from msbench.identity.resources import cores
from msbench.model.columns import SCORE_COLUMNS
from msbench.model.configuration import Configuration
from msbench.model.trial import Trial
from msbench.plan.grid import Plan
from msbench.schedule.updates import Finished, Update
from msbench.store import database, reuse
from msbench.store.backlog import Backlog
from msbench.store.recorder import Recorder
from msbench.store.results import Results
from msbench.store.sweeps import Progress, sole_driver
from msbench.store.writer import Writer


def notices(plan: Plan) -> list[str]:
    """List what the user should know, though the sweep can go on."""
    cluster, found = plan.experiment.cluster, list(plan.notices)
    if isinstance(cluster, Local) and cluster.workers:
        threads = cluster.workers * max(stop.threads for grid in plan.grids for stop in grid.stops)
        if threads > cores():
            found.append(f"{threads} threads share {cores()} cores: times will suffer")
    return found


def execute(plan: Plan, show: Callable[[Progress], None], warn: Callable[[str], None]) -> Results:
    """Run the trials that the store lacks, write each as it finishes, and check the claims."""
    experiment = plan.experiment
    out = experiment.out.absolute()
    with sole_driver(out), database.writing(out) as connection:
        backlog = Backlog(out)
        writer = Writer(connection, plan.registry, Rankings(plan.registry).get)
        with collector_paused():
            stored, recovered, missing = _sort_out(plan, connection, backlog)
            progress = Progress(to_run=len(missing), stored=len(stored) + len(recovered))
            recorder = Recorder(writer, backlog, progress, warn)
            recorder.begin(stored, recovered)
        show(progress)
        if missing:
            _run(plan, missing, recorder, progress, show, warn)
        del stored, missing  # The records that a study reads then take their memory.

        results = Results(out, tuple(sorted(writer.numbers)), writer.sweep, plan.registry)
        _check_ranked_columns(plan, results, recorder)
        if experiment.study:
            study = plan.registry.get("study", experiment.study)
            recorder.add_study(claims.evaluate(study.name, study.function, results))
        if experiment.rates:
            recorder.add_study(rates.as_study(results, experiment.rates))
    return results


def _sort_out(
    plan: Plan, connection: Connection, backlog: Backlog
) -> tuple[list[tuple[Trial, int]], list[Finished], list[Trial]]:
    """Split the trials into those with a stored row, those in the backlog, and those to run."""
    trials = plan.trials()
    in_backlog = {item.trial: item for item in backlog.claim(trials)}
    if plan.experiment.rerun:
        return [], [], trials
    numbers = reuse.find_stored(connection, trials)
    others = [trial for trial, number in zip(trials, numbers, strict=True) if not number]
    return (
        [(trial, number) for trial, number in zip(trials, numbers, strict=True) if number],
        [in_backlog[trial] for trial in others if trial in in_backlog],
        [trial for trial in others if trial not in in_backlog],
    )


def _check_ranked_columns(plan: Plan, results: Results, recorder: Recorder) -> None:
    """Refuse to rank by a column that no trial has, which would count them all as misses."""
    columns = {grid.rank.rank for grid in plan.grids} - set(plan.registry.names("ranking"))
    for column in columns - set(SCORE_COLUMNS):
        ranked = [t for t in results.records if t.configuration.conditions.ranking.name == column]
        complete = [trial for trial in ranked if trial.status.is_complete]
        if complete and all(math.isnan(trial.value(column)) for trial in ranked):
            by_default = cache(partial(_with_own_ranking, plan))
            recorder.withdraw_ranking({t.number: by_default(t.configuration) for t in ranked})
            metrics = sorted({name for trial in complete for name in trial.final.metrics})
            raise InputError(
                f"rank={column}: no trial has that column. They have: {', '.join(metrics)}. "
                "The trials are stored, so the command with another rank is quick."
            )


def _with_own_ranking(plan: Plan, configuration: Configuration) -> Configuration:
    """Give the same configuration, ranked as its problem is by default."""
    name = plan.registry.get("problem", configuration.workload.problem.name).rank
    is_column = name not in plan.registry.names("ranking")
    ranking = replace(configuration.conditions.ranking, name=name, is_column=is_column)
    return replace(configuration, conditions=replace(configuration.conditions, ranking=ranking))


def _run(
    plan: Plan,
    trials: list[Trial],
    recorder: Recorder,
    progress: Progress,
    show: Callable[[Progress], None],
    warn: Callable[[str], None],
) -> None:
    from msbench.schedule.start import run_trials  # A sweep that is stored need not import this.

    with closing(run_trials(plan, trials)) as updates:
        for update in updates:
            _advance(progress, update)
            recorder.add(update.finished)
            if not update.is_stopping:
                for notice in update.notices:
                    warn(notice)
                show(progress)
            if update.error:
                raise update.error
    recorder.finish()


def _advance(progress: Progress, update: Update) -> None:
    progress.slots, progress.waiting, progress.updated = update.slots, update.waiting, time()
    for finished in update.finished:
        progress.statuses[str(finished.measurement.status)] += 1
        description = finished.measurement.data_description
        if description and description not in progress.read:
            progress.read.append(description)
    if update.finished and not progress.first_result:
        progress.first_result = progress.updated, progress.done
