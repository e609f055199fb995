"""Plan an experiment for the head, and give each of its solvers a counterpart from the base."""

import pickle
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from msbench.config.experiment import Layer
from msbench.config.interpolation import Resolver, escaped
from msbench.environments.builder import Builder
from msbench.errors import InputError
from msbench.gate.within import within
from msbench.model.call import Call, Revision
from msbench.model.configuration import Configuration
from msbench.model.trial import Trial
from msbench.plan.calls import CallMaker
from msbench.plan.checkout import Checkout
from msbench.plan.grid import Plan
from msbench.plan.guests import GuestMaker
from msbench.plan.values import Given
from msbench.plugins.parameters import Sweep
from msbench.plugins.registry import Registry
from msbench.trial.guests.python_side import Plugins


class _Request(NamedTuple):
    """A solver as the user asked for it. Each revision fills in its own defaults."""

    name: str
    values: dict[str, Any]
    restart: str | None


class Sides(NamedTuple):
    """The trials that both revisions can run, as pairs of the base's and the head's."""

    pairs: list[tuple[Trial, Trial]]
    #: What only the head can run, and why.
    remarks: list[str]


def sides_of(plan: Plan, base: Checkout) -> Sides:
    """Pair the trials of the head's plan. Both sides get the head's problems, data and scorers."""
    trials = plan.trials()
    solvers = list({trial.calls.solver: None for trial in trials})
    requests = [_request(solver, plan.registry) for solver in solvers]
    found = dict(
        zip(solvers, within(base, _calls_for, base, plan.experiment.plugins, requests), strict=True)
    )
    plugins = _plugins(plan.registry)
    heads = {solver: _as_guest(solver, Revision("head", solver, plugins)) for solver in solvers}
    bases = {s: _as_guest(s, own) for s, own in found.items() if not isinstance(own, str)}

    pairs, remarks = [], set[str]()
    configurations: dict[Configuration, Configuration] = {}
    for trial in trials:
        configuration, calls, seed = trial
        if calls.solver not in bases:
            label = configuration.variant.solver.label.overrides
            remarks.add(f"{label} is not compared. In {base.name}, {found[calls.solver]}")
            continue
        if configuration not in configurations:
            variant = replace(configuration.variant, id=f"{configuration.variant.id} in the base")
            configurations[configuration] = replace(configuration, variant=variant)
        of_base = calls._replace(solver=bases[calls.solver])
        of_head = trial._replace(calls=calls._replace(solver=heads[calls.solver]))
        pairs.append((Trial(configurations[configuration], of_base, seed), of_head))
    return Sides(pairs, sorted(remarks))


def _request(solver: Call, registry: Registry) -> _Request:
    plugin = registry.get("solver", solver.name)
    swept = [name for name, key in plugin.parameters.items() if isinstance(key.default, Sweep)]
    values = solver.all_arguments() | solver.file_arguments()
    asked = {name: values[name] for name in (*solver.given, *swept) if name in values}
    return _Request(solver.name, asked, plugin.restart)


def _calls_for(
    checkout: Checkout, plugins: list[Path], requests: list[_Request]
) -> list[Revision | str]:
    """In a revision's process, make each request's call, or say why there is none."""
    registry = Registry.load(plugins, checkout.relocated)
    if registry.failures:
        raise InputError(f"in {checkout.name}, {registry.failures[0]}")
    maker = CallMaker(registry, Resolver(), GuestMaker(registry, Builder(), checkout))
    calls = [_call_for(request, registry, maker) for request in requests]
    files = _plugins(registry)
    return [call if isinstance(call, str) else Revision("base", call, files) for call in calls]


def _call_for(request: _Request, registry: Registry, maker: CallMaker) -> Call | str:
    if request.name not in registry.names("solver"):
        return "there is no such solver"
    plugin = registry.get("solver", request.name)
    given = {name: Given(escaped(value), Layer({})) for name, value in request.values.items()}
    try:
        call, *_ = maker.calls(plugin, given, lambda key: None)
    except InputError as error:
        return str(error)
    if lacking := request.values.keys() - call.all_arguments().keys():
        return f"it has no parameter {min(lacking)}"
    return call if plugin.restart == request.restart else "it has another `restart`"


def _plugins(registry: Registry) -> bytes:
    return pickle.dumps(Plugins(registry.files, registry.pickles))


def _as_guest(declared: Call, revision: Revision) -> Call:
    """Make a call that the harness knows by the head's declaration, and that runs a revision's."""
    return replace(declared, guest=revision.solver.guest, revision=revision)
