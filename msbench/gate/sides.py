"""Plan an experiment for the head, and give each of its solvers a counterpart from the base."""

import pickle
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from msbench.config.experiment import Layer
from msbench.config.interpolation import Resolver, escaped
from msbench.environments.builder import Builder
from msbench.errors import InputError
from msbench.gate.within import within
from msbench.model.call import Call, Revision
from msbench.model.configuration import Configuration
from msbench.model.trial import Calls, Trial
from msbench.plan.calls import CallMaker
from msbench.plan.checkout import Checkout
from msbench.plan.grid import Plan
from msbench.plan.guests import GuestMaker
from msbench.plan.values import Given
from msbench.plugins.parameters import Sweep
from msbench.plugins.registry import Registry
from msbench.trial.guests.python_side import Plugins

#: A duel repeats the steps up to a checkpoint, so those must lie closer than the change it seeks.
_SPACING = 0.005


class _Request(NamedTuple):
    """A solver as the user asked for it. Each revision fills in its own defaults."""

    name: str
    values: dict[str, Any]
    restart: str | None
    #: Where the relative paths among the values start from.
    folder: Path


class Sides(NamedTuple):
    """The trials that both revisions can run, as pairs of the base's and the head's."""

    pairs: list[tuple[Trial, Trial]]
    #: What only the head can run, and why.
    remarks: list[str]


def sides_of(plan: Plan, base: Checkout) -> Sides:
    """Pair the trials of the head's plan. Both sides get the head's problems, data and scorers."""
    _refuse_imports_from_the_working_tree(plan.registry, base.root)
    trials = plan.trials()
    solvers = list(dict.fromkeys(trial.calls.solver for trial in trials))
    requests = [_request(solver, plan.registry) for solver in solvers]
    files = map(Path.resolve, plan.experiment.plugins)
    remarks = {_on_lent(file, base) for file in files if base.lacks(file)}
    answers = within(base, _calls_for, base, plan.experiment.plugins, requests)
    in_base, plugins = dict(zip(solvers, answers, strict=True)), _plugins(plan.registry)

    @cache
    def both(
        configuration: Configuration, calls: Calls, of_base: Revision
    ) -> list[tuple[Configuration, Calls]]:
        revisions = of_base, Revision("head", calls.solver, plugins)
        return [_on_side(configuration, calls, revision) for revision in revisions]

    pairs = []
    for configuration, calls, seed in trials:
        if isinstance(found := in_base[calls.solver], str):
            label = configuration.variant.solver.label.overrides
            remarks.add(f"{label} is not compared. In {base.name}, {found}")
        else:
            first, second = both(configuration, calls, found)
            pairs.append((Trial(*first, seed), Trial(*second, seed)))
    return Sides(pairs, sorted(remarks))


def _on_lent(file: Path, base: Checkout) -> str:
    return (
        f"{base.name} has no {file.relative_to(base.root)}, and ran that of the working tree. If "
        "it had the file under another name, changes in it were not measured"
    )


def _on_side(
    configuration: Configuration, calls: Calls, revision: Revision
) -> tuple[Configuration, Calls]:
    """Have a trial run a revision's solver, which the harness knows by the head's declaration."""
    protocol = configuration.protocol
    protocol = replace(protocol, spacing=min(protocol.spacing, _SPACING))
    conditions = replace(configuration.conditions, protocol=protocol)
    solver = replace(calls.solver, guest=revision.solver.guest, revision=revision)
    return replace(configuration, conditions=conditions), calls._replace(solver=solver)


def _refuse_imports_from_the_working_tree(registry: Registry, root: Path) -> None:
    """Such a module would be the same on both sides, and so hide any change in it."""
    for closure in registry.files.values():
        for source in closure.sources.values():
            path = Path(source.path or "/").resolve()
            if path.is_relative_to(root) and "site-packages" not in path.parts:
                raise InputError(
                    f"{source.name} is imported from {path}, and not from each revision. Install "
                    "it as a package, or put the module in the plugin's folder or above it."
                )


def _request(solver: Call, registry: Registry) -> _Request:
    plugin = registry.get("solver", solver.name)
    swept = [name for name, key in plugin.parameters.items() if isinstance(key.default, Sweep)]
    values = solver.all_arguments() | solver.file_arguments()
    asked = {name: values[name] for name in (*solver.given, *swept) if name in values}
    assert solver.guest is not None
    return _Request(solver.name, asked, plugin.restart, solver.guest.folder)


def registry_of(checkout: Checkout, plugins: list[Path]) -> Registry:
    """Load a revision's plugins. Each must import, but for libraries that `requires` may bring."""
    registry = Registry.load(plugins, checkout.relocated)
    for failure in registry.failures:
        if failure not in registry.lacks_libraries.values():
            raise InputError(f"in {checkout.name}, {failure.replace(f'{checkout.tree}/', '')}")
    return registry


def _calls_for(
    checkout: Checkout, plugins: list[Path], requests: list[_Request]
) -> list[Revision | str]:
    """In a revision's process, make each request's call, or say why there is none."""
    registry = registry_of(checkout, plugins)
    maker = CallMaker(registry, Resolver(), GuestMaker(registry, Builder(), checkout))
    calls = [_call_for(request, registry, maker) for request in requests]
    files = _plugins(registry)
    return [call if isinstance(call, str) else Revision("base", call, files) for call in calls]


def _call_for(request: _Request, registry: Registry, maker: CallMaker) -> Call | str:
    if request.name not in registry.names("solver"):
        return "there is no such solver"
    plugin = registry.get("solver", request.name)
    layer = Layer({}, request.folder)
    given = {name: Given(escaped(value), layer) for name, value in request.values.items()}
    try:
        call, *_ = maker.calls(plugin, given, lambda key: None)
    except InputError as error:
        return str(error)
    if lacking := request.values.keys() - call.all_arguments().keys():
        return f"it has no parameter {min(lacking)}"
    return call if plugin.restart == request.restart else "it has another `restart`"


def _plugins(registry: Registry) -> bytes:
    return pickle.dumps(Plugins(registry.files, registry.pickles))
