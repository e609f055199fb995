"""Run trials on whichever kind of cluster was chosen."""

from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from pathlib import Path

from msbench.config.settings import Inline, Local, Queue, Remote
from msbench.environments import folders
from msbench.identity import code, requirements, sources
from msbench.identity.sources import Closure
from msbench.model.call import Address
from msbench.model.trial import Trial
from msbench.plan.grid import Plan
from msbench.sandbox.context import Context
from msbench.schedule import signals
from msbench.schedule.repeats import Repeats, interleaved
from msbench.schedule.updates import Update
from msbench.schedule.work_queue import WorkQueue, by_instance

#: After a signal, the workers have this long to report the trials that they had finished.
_LAST_REPORTS_SECONDS = 1.0


def run_trials(plan: Plan, trials: list[Trial]) -> Generator[Update, None, None]:
    """Run the trials, and yield each as it finishes.

    A signal takes effect once the caller has had all that were finished, and the cluster is closed.
    """
    is_inline = isinstance(plan.experiment.cluster, Inline)  # Then it must interrupt the solver.
    with (
        nullcontext(signals.StopRequest()) if is_inline else signals.deferred() as stop,
        closing(_by_threads(plan, trials)) as updates,
    ):
        for update in updates:
            yield replace(update, is_stopping=stop.is_made)
            if stop.age > _LAST_REPORTS_SECONDS:
                return


def _by_threads(plan: Plan, trials: list[Trial]) -> Generator[Update, None, None]:
    """Run the trials that have the same number of threads together."""
    for threads in sorted({trial.protocol.threads for trial in trials}):
        own = [trial for trial in trials if trial.protocol.threads == threads]
        repeats, left = Repeats(), len(own)
        with closing(_run(plan, interleaved(own), threads, repeats.is_wanted)) as updates:
            for update in updates:
                settled = [trial for item in update.finished if (trial := repeats.settle(item))]
                yield replace(update, finished=settled)
                left -= len(settled)
                if not left:
                    break


def _run(
    plan: Plan, trials: list[Trial], threads: int, is_wanted: Callable[[Trial], bool]
) -> Generator[Update, None, None]:
    """Measure each item of the list once, if it is still wanted when its turn comes."""
    # Each branch imports what it needs, since importing Dask takes half a second.
    cluster = plan.experiment.cluster
    if isinstance(cluster, Inline):
        from msbench.schedule.clusters.inline import run_inline

        ordered = [trial for group in by_instance(trials) for trial in group]
        yield from run_inline(ordered, threads, plan.registry, is_wanted)
        return
    from msbench.schedule.dispatch import Dispatcher

    context, modules = _context(plan, trials, threads)
    packages = requirements.installed(requirements.source_requirements(modules))
    with _open(cluster, context, len(trials)) as opened:
        yield from Dispatcher(
            opened, WorkQueue(trials, is_wanted), context.versions | packages
        ).updates()


def _open(cluster: Local | Remote | Queue, context: Context, trials: int) -> AbstractContextManager:
    if isinstance(cluster, Local):
        from msbench.schedule.clusters.local import open_local

        return open_local(cluster, context, trials)
    context = replace(context, is_oversubscribed=cluster.oversubscribe)
    if isinstance(cluster, Remote):
        from msbench.schedule.clusters.remote import open_remote

        return open_remote(cluster, context)
    from msbench.schedule.clusters.queue import open_queue

    return open_queue(cluster, context, trials)


def _context(plan: Plan, trials: list[Trial], threads: int) -> tuple[Context, set[str]]:
    """Gather what the workers need, and name the modules of plugin packages that they import."""
    registry, all_calls = plan.registry, {trial.calls for trial in trials}
    used_calls = {call for calls in all_calls for call in calls.with_references()}
    addresses = {call.address for call in used_calls}
    # A solver that runs in an environment of its own needs none of its libraries from a worker.
    hosted = {call.address for call in used_calls if not call.guest or call.guest.program}
    required = [registry.fingerprint(address.kind, address.name).required for address in hosted]
    fingerprints = [registry.fingerprint(address.kind, address.name) for address in addresses]
    closures = {name: code.module_closure(name) for f in fingerprints for name in f.modules}
    used = {(address.kind, address.name) for address in addresses}
    context = Context(
        files=_sent_as_text(closures),
        pickles={key: pickle for key, pickle in registry.pickles.items() if key in used},
        versions={name: version for own in required for name, version in own.items()},
        shared_modules=sorted({str(a.module) for a in addresses if _is_for_all_solvers(a)}),
        has_many_children=len({calls.solver.name for calls in all_calls}) > 1,
        threads=threads,
        out=str(plan.experiment.out.resolve()),
    )
    imported = {name for closure in closures.values() for name in closure.sources}
    return context, set(filter(_is_in_package, imported))


def _is_for_all_solvers(address: Address) -> bool:
    """Whether a plugin is an installed problem or data source, which every child imports."""
    return address.kind != "solver" and _is_in_package(address.module or "")


def _is_in_package(module: str) -> bool:
    """Whether a module is part of a plugin package that workers must have installed.

    The package of a revision is not, since it is only in an environment that was built for it.
    """
    top = module.partition(".")[0]
    if not sources.is_plugin_package(top):
        return False
    is_built = (
        Path(sources.location_of(top) or "").resolve().is_relative_to(folders.root().resolve())
    )
    return not is_built


def _sent_as_text(closures: dict[str, Closure]) -> dict[str, Closure]:
    """Mark the sources outside plugin packages, which workers then import from their text."""
    sent = {}
    for name, closure in sorted(closures.items()):
        if name in closure.sources and not _is_in_package(name):
            marked = {
                module: replace(source, loose=not _is_in_package(module))
                for module, source in closure.sources.items()
            }
            sent[name] = replace(closure, sources=marked)
    return sent
