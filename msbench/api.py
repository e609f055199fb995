"""`msbench.run` and `msbench.load`."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

from msbench.analysis import claims
from msbench.analysis.rates import rate_records
from msbench.config import experiment
from msbench.errors import InputError
from msbench.plan.grid import Plan, make_plan
from msbench.plan.trials import Trial
from msbench.schedule.finished import Finished
from msbench.schedule.lanes import files_first
from msbench.store.database import connect
from msbench.store.results import Results
from msbench.store.writer import Writer
from msbench.trial.outcome import Outcome

#: Told how many trials are to run, how many were stored already, and the statuses so far.
Progress = Callable[[int, int, Counter[str]], None]


def run(*arguments: str | os.PathLike[str] | Iterable[str], **keywords: Any) -> Results:
    """Run a sweep, or what is missing of it, and return its trials.

    `arguments` are those of `msbench run`. `keywords` are the keys of an experiment file, where
    a plugin's function can stand for its name: `run("problem=lasso", solver=[my_solver, "cd"])`.
    """
    words = [
        os.fspath(word)
        for argument in arguments
        for word in ([argument] if isinstance(argument, (str, os.PathLike)) else argument)
    ]
    plan = make_plan(experiment.read(words, keywords))
    for notice in notices(plan):
        warnings.warn(notice, stacklevel=2)
    return execute(plan, lambda *_: None)


def load(out: str | os.PathLike[str], history: bool = False) -> Results:
    """The newest trial of each configuration in a folder or, with `history`, all its trials."""
    return Results.open(Path(os.path.expanduser(out)), history)


def notices(plan: Plan) -> list[str]:
    """What the user should know, though the sweep can go on."""
    workers = plan.experiment.cluster.workers
    if workers and workers > (cores := _cores()):
        return [
            *plan.registry.failures,
            f"{workers} workers share {cores} cores: times will suffer",
        ]
    return plan.registry.failures


def execute(plan: Plan, progress: Progress) -> Results:
    """Run the trials that the store lacks, and write each as it finishes."""
    out, trials = plan.experiment.out.absolute(), plan.trials()
    with connect(out, create=True) as connection:
        writer = Writer(connection)
        missing = writer.reuse(trials)
        statuses: Counter[str] = Counter()
        progress(len(missing), len(trials) - len(missing), statuses)
        with closing(_schedule(plan, files_first(missing))) as batches:
            for batch in batches:
                done = [(t, o, machine) for t, o, machine in batch if isinstance(o, Outcome)]
                writer.add(done)
                statuses.update(outcome.status for _, outcome, _ in done)
                progress(len(missing), len(trials) - len(missing), statuses)
                for item in batch:
                    if isinstance(item.outcome, InputError):
                        raise item.outcome
        ids = tuple(sorted(writer.ids))
        if study := plan.experiment.study:
            function = plan.registry.get("study", study).function
            writer.add_claims(study, claims.evaluate(function, Results(out, ids)))
        if wanted := plan.experiment.rates:
            writer.add_claims("rates", rate_records(Results(out, ids), wanted))
    return Results(out, ids)


def _schedule(plan: Plan, trials: list[Trial]) -> Generator[list[Finished], None, None]:
    if not trials:
        return
    cluster = plan.experiment.cluster
    if cluster.kind == "inline":
        from msbench.schedule.inline import run_inline

        yield from run_inline(trials)
    else:
        from msbench.schedule.local import run_local

        yield from run_local(trials, plan.registry.files, cluster.workers or _cores())


def _cores() -> int:
    """Physical cores, within this process's affinity and its container's quota."""
    from joblib import cpu_count

    return cpu_count(only_physical_cores=True)
