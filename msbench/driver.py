"""Carry a planned sweep out: reuse what is stored, run the rest, and check the study's claims."""

import math
from collections.abc import Callable
from contextlib import closing
from time import time

from msbench.analysis import claims, rates
from msbench.analysis.lookup import Rankings
from msbench.config.settings import Local
from msbench.errors import InputError
from msbench.identity.machine import cores
from msbench.model.columns import SCORE_COLUMNS
from msbench.model.trial import Trial
from msbench.plan.grid import Plan
from msbench.schedule.updates import Update
from msbench.store import database, reuse
from msbench.store.results import Results
from msbench.store.sweeps import Progress, sole_driver
from msbench.store.writer import Writer

#: With nothing new to store, the sweep's state is still written this often, for `msbench status`.
_HEARTBEAT_SECONDS = 30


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
    experiment, trials = plan.experiment, plan.trials()
    out = experiment.out.absolute()
    with sole_driver(out), database.writing(out) as connection:
        stored = {} if experiment.rerun else reuse.find_stored(connection, trials)
        missing = [trial for index, trial in enumerate(trials) if index not in stored]
        progress = Progress(to_run=len(missing), stored=len(stored))
        writer = Writer(connection, plan.registry, Rankings(plan.registry).get)
        writer.begin([(trials[index], number) for index, number in stored.items()], progress)
        show(progress)
        if missing:
            _run(plan, missing, writer, progress, show, warn)

        results = Results(out, tuple(sorted(writer.numbers)), writer.sweep, plan.registry)
        _check_ranked_columns(plan, results)
        if experiment.study:
            study = plan.registry.get("study", experiment.study)
            writer.add_study(claims.evaluate(study.name, study.function, results))
        if experiment.rates:
            writer.add_study(rates.as_study(results, experiment.rates))
    return results


def _check_ranked_columns(plan: Plan, results: Results) -> None:
    """Refuse to rank by a column that no trial has, which would count them all as misses."""
    columns = {grid.rank.rank for grid in plan.grids} - set(plan.registry.names("ranking"))
    for column in columns - set(SCORE_COLUMNS):
        ranked = [t for t in results.records if t.configuration.conditions.ranking.name == column]
        complete = [trial for trial in ranked if trial.status.is_complete]
        if complete and all(math.isnan(trial.value(column)) for trial in ranked):
            metrics = sorted({name for trial in complete for name in trial.final.metrics})
            raise InputError(
                f"rank={column}: no trial has that column. They have: {', '.join(metrics)}. "
                "The trials are stored, so the command with another rank is quick."
            )


def _run(
    plan: Plan,
    trials: list[Trial],
    writer: Writer,
    progress: Progress,
    show: Callable[[Progress], None],
    warn: Callable[[str], None],
) -> None:
    from msbench.schedule.start import run_trials  # A sweep that is stored need not import this.

    last_written = time()
    with closing(run_trials(plan, trials)) as updates:
        for update in updates:
            has_changed = (update.slots, update.waiting) != (progress.slots, progress.waiting)
            _advance(progress, update)
            if update.finished or has_changed or time() > last_written + _HEARTBEAT_SECONDS:
                writer.add(update.finished, progress)
                last_written = time()
            for notice in update.notices:
                warn(notice)
            show(progress)
            if update.error:
                raise update.error


def _advance(progress: Progress, update: Update) -> None:
    progress.slots, progress.waiting, progress.updated = update.slots, update.waiting, time()
    for finished in update.finished:
        progress.statuses[str(finished.measurement.status)] += 1
        description = finished.measurement.data_description
        if description and description not in progress.read:
            progress.read.append(description)
    if update.finished and not progress.first_result:
        progress.first_result = progress.updated, progress.done
