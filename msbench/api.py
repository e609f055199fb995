"""The functions of the Python interface."""

import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msbench import driver
from msbench.analysis.overview import Overview
from msbench.config import experiment
from msbench.errors import InputError
from msbench.plan.grid import make_plan
from msbench.plugins.contract import Finding
from msbench.plugins.declare import plugin_of
from msbench.plugins.registry import Registry
from msbench.reporting.page import Report
from msbench.store.results import Results

if TYPE_CHECKING:
    from msbench.solving import Solution

#: The kinds of plugin that the conformance suite has no checks for.
_UNCHECKED_KINDS = ("study", "observer", "ranking")
#: A word of a command line, or several.
Argument = str | os.PathLike[str] | Iterable[str]


def run(*arguments: Argument, **keywords: Any) -> Results:
    """Run a sweep, or what is missing of it, and return its trials.

    `arguments` are those of `msbench run`. `keywords` are the keys of an experiment file, where
    a plugin's function can stand for its name, and a Dask client for the cluster:
    `run("problem=lasso", solver=[my_solver, "cd"], cluster=client)`.
    """
    plan = make_plan(experiment.read(_words(arguments), keywords))
    for notice in driver.notices(plan):
        warnings.warn(notice, stacklevel=2)
    return driver.execute(plan, lambda _: None, warnings.warn)


def solve(*arguments: Argument, **keywords: Any) -> "Solution":
    """Solve one instance in this process, by `auto` unless a solver is named. Nothing is written.

    It takes what `run` takes: `solve("problem=lasso", data=Dataset(X, y)).w`.
    """
    from msbench import solving  # Reading results, or a stored sweep, need not import this.

    return solving.solve(_words(arguments), keywords)


def _words(arguments: Iterable[Argument]) -> list[str]:
    return [
        os.fspath(word)
        for argument in arguments
        for word in ([argument] if isinstance(argument, (str, os.PathLike)) else argument)
    ]


def load(
    out: str | os.PathLike[str], history: bool = False, plugins: Iterable[Any] = ()
) -> Results:
    """Open the newest trial of each configuration in a folder or, with `history`, all its trials.

    `plugins` has the files or classes of any rankings that the trials use and are not installed.
    """
    return Results.open(Path(os.path.expanduser(out)), history, plugins=list(plugins))


def report(results: Results) -> Path:
    """Write the HTML report of these results in their folder, and return its path."""
    return Report(Overview(results)).write_html()


def charts(results: Results) -> dict[str, Any]:
    """Give the report's figures as Altair charts, by name."""
    import altair

    return {
        name: altair.Chart.from_dict(spec)
        for name, spec in Report(Overview(results)).named_specs().items()
    }


def check(*plugins: Any) -> list[Finding]:
    """Run the conformance suite on plugin files or functions; a fault is an `AssertionError`."""
    found = list(findings(plugins))
    if faults := [f"{f.subject}, {f.check}: {f.fault}" for f in found if f.fault]:
        raise AssertionError("\n".join(faults))
    return found


def findings(plugins: Iterable[Any]) -> Iterator[Finding]:
    """Yield what each plugin of the kind `check` finds in these plugins."""
    plugins = list(plugins)
    registry = Registry.load(plugins)
    if registry.failures:
        raise InputError("\n".join(registry.failures))
    passed = [plugin for plugin in map(plugin_of, plugins) if plugin]
    subjects = [p for p in passed + registry.from_files if p.kind not in _UNCHECKED_KINDS]
    if not subjects:
        raise InputError("there is no solver, problem, data, loss or penalty to check.")
    for subject in subjects:
        for name in registry.names("check"):
            yield from registry.get("check", name).function(subject, plugins)
