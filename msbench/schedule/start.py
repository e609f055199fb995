"""Run trials on whichever kind of cluster was chosen."""

from collections.abc import Generator
from dataclasses import replace
from importlib import import_module

from msbench.plan.grid import Plan
from msbench.plan.trials import Trial
from msbench.plugins import fingerprint, registry, sources
from msbench.plugins.sources import Closure
from msbench.schedule import environment
from msbench.schedule.lanes import by_instance
from msbench.schedule.process import Context
from msbench.schedule.updates import Update

_MODULES = {"local": "local", "remote": "remote", "slurm": "queue"}


def run_trials(plan: Plan, trials: list[Trial]) -> Generator[Update, None, None]:
    """Trials with the same number of threads run together, each on that many cores."""
    for threads in sorted({trial.stop.threads for trial in trials}):
        yield from _run(plan, [trial for trial in trials if trial.stop.threads == threads], threads)


def _run(plan: Plan, trials: list[Trial], threads: int) -> Generator[Update, None, None]:
    cluster = plan.experiment.cluster
    if cluster.kind == "inline":
        from msbench.schedule.clusters.inline import run_inline

        yield from run_inline([trial for group in by_instance(trials) for trial in group], threads)
        return
    from msbench.schedule.dispatch import Dispatcher

    calls = [
        inner for call in {c for trial in trials for c in trial.calls} for inner in call.walk()
    ]
    modules = {module for call in calls for module in call.address.fingerprint.modules}
    libraries = {name for call in calls for name in call.libraries}
    digests = {call.address.fingerprint.digest for call in calls}
    pickles = {digest: registry.PICKLES[digest] for digest in digests & registry.PICKLES.keys()}
    context = Context(_shipped(modules), pickles, threads, label=str(plan.experiment.out.resolve()))
    pool = import_module(f"msbench.schedule.clusters.{_MODULES[cluster.kind]}").pool
    with pool(cluster, context, len(trials)) as opened:
        used = {name for module in modules for name in fingerprint.module_closure(module).sources}
        yield from Dispatcher(opened, trials, environment.names_for(libraries, used)).updates()


def _shipped(modules: set[str]) -> dict[str, Closure]:
    """The closures of these modules. All but plugin packages are served from their text."""

    def marked(closure: Closure) -> Closure:
        found = {
            name: replace(source, loose=not sources.is_plugin_package(name.partition(".")[0]))
            for name, source in closure.sources.items()
        }
        return Closure(found, closure.libraries)

    closures = {name: marked(fingerprint.module_closure(name)) for name in sorted(modules)}
    return {name: c for name, c in closures.items() if name in c.sources and c.sources[name].loose}
