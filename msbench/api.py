"""The functions of the Python interface."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from time import time
from typing import Any

from msbench.analysis import claims
from msbench.analysis.rates import rate_records
from msbench.config import experiment
from msbench.config.settings import Local
from msbench.errors import InputError
from msbench.plan.grid import Plan, make_plan
from msbench.plan.trials import Trial
from msbench.plugins.contract import Finding
from msbench.plugins.declare import plugin_of
from msbench.plugins.registry import PICKLES, Registry
from msbench.reporting.page import Report
from msbench.schedule.provenance import cores
from msbench.store.database import connect
from msbench.store.results import Results
from msbench.store.sweeps import Progress, sole_driver
from msbench.store.writer import Writer
from msbench.trial.outcome import Outcome

#: With nothing new to store, the sweep's state is still written this often, for `msbench status`.
_HEARTBEAT_SECONDS = 30


def run(*arguments: str | os.PathLike[str] | Iterable[str], **keywords: Any) -> Results:
    """Run a sweep, or what is missing of it, and return its trials.

    `arguments` are those of `msbench run`. `keywords` are the keys of an experiment file, where
    a plugin's function can stand for its name, and a Dask client for the cluster:
    `run("problem=lasso", solver=[my_solver, "cd"], cluster=client)`.
    """
    words = [
        os.fspath(word)
        for argument in arguments
        for word in ([argument] if isinstance(argument, (str, os.PathLike)) else argument)
    ]
    plan = make_plan(experiment.read(words, keywords))
    for notice in notices(plan):
        warnings.warn(notice, stacklevel=2)
    try:
        return execute(plan, lambda _: None, warnings.warn)
    finally:
        PICKLES.clear()


def load(out: str | os.PathLike[str], history: bool = False) -> Results:
    """The newest trial of each configuration in a folder or, with `history`, all its trials."""
    return Results.open(Path(os.path.expanduser(out)), history)


def report(results: Results) -> Path:
    """Write the HTML report of these results in their folder, and return its path."""
    return Report(results).write_html()


def charts(results: Results) -> dict[str, Any]:
    """The report's figures as Altair charts, by name."""
    import altair

    return {
        name: altair.Chart.from_dict(spec) for name, spec in Report(results).named_specs().items()
    }


def check(*plugins: Any) -> list[Finding]:
    """Run the conformance suite on plugin files or functions; a fault is an `AssertionError`."""
    found = list(findings(plugins))
    if faults := [f"{f.subject}, {f.check}: {f.fault}" for f in found if f.fault]:
        raise AssertionError("\n".join(faults))
    return found


def findings(plugins: Iterable[Any]) -> Iterator[Finding]:
    """What each plugin of the kind `check` finds in these."""
    plugins = list(plugins)
    registry = Registry.load(plugins)
    if registry.failures:
        raise InputError("\n".join(registry.failures))
    passed = [plugin for plugin in map(plugin_of, plugins) if plugin]
    subjects = [p for p in passed + registry.from_files if p.kind not in ("study", "observer")]
    if not subjects:
        raise InputError("there is no solver, problem, data, loss or penalty to check.")
    for subject in subjects:
        for name in registry.names("check"):
            yield from registry.get("check", name).function(subject, plugins)


def notices(plan: Plan) -> list[str]:
    """What the user should know, though the sweep can go on."""
    cluster, found = plan.experiment.cluster, list(plan.registry.failures)
    if isinstance(cluster, Local) and cluster.workers:
        threads = cluster.workers * max(stop.threads for grid in plan.grids for stop in grid.stops)
        if threads > cores():
            found.append(f"{threads} threads share {cores()} cores: times will suffer")
    return found


def execute(plan: Plan, show: Callable[[Progress], None], warn: Callable[[str], None]) -> Results:
    """Run the trials that the store lacks, write each as it finishes, and check the claims."""
    out = plan.experiment.out.absolute()
    with sole_driver(out), connect(out, create=True) as connection:
        writer = Writer(connection, plan.registry.paths())
        missing = writer.reuse(plan.trials())
        progress = Progress(len(missing), len(writer.ids))
        writer.add([], progress)
        show(progress)
        if missing:
            _run(plan, missing, writer, progress, show, warn)
        ids = tuple(sorted(writer.ids))
        if study := plan.experiment.study:
            function = plan.registry.get("study", study).function
            writer.add_claims(study, *claims.evaluate(function, Results(out, ids)))
        if wanted := plan.experiment.rates:
            writer.add_claims("rates", rate_records(Results(out, ids), wanted), [])
    return Results(out, ids)


def _run(
    plan: Plan,
    trials: list[Trial],
    writer: Writer,
    progress: Progress,
    show: Callable[[Progress], None],
    warn: Callable[[str], None],
) -> None:
    from msbench.schedule.start import run_trials

    written = time()
    with closing(run_trials(plan, trials)) as updates:
        for update in updates:
            done = [(t, o, machine) for t, o, machine in update.finished if isinstance(o, Outcome)]
            changed = (update.slots, update.waiting) != (progress.slots, progress.waiting)
            progress.statuses.update(outcome.status for _, outcome, _ in done)
            progress.slots, progress.waiting, progress.updated = (
                update.slots,
                update.waiting,
                time(),
            )
            if done and not progress.first_result:
                progress.first_result = progress.updated, progress.done
            if done or changed or progress.updated > written + _HEARTBEAT_SECONDS:
                writer.add(done, progress)
                written = progress.updated
            progress.read = list(
                dict.fromkeys([*progress.read, *filter(None, (o.read for _, o, _ in done))])
            )
            for notice in update.notices:
                warn(notice)
            show(progress)
            for item in update.finished:
                if isinstance(item.outcome, InputError):
                    raise item.outcome
