"""`msbench.solve`: one certified answer, in this process, with no store and no measurement."""

import json
import re
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from msbench.config import experiment
from msbench.errors import InputError, Unsupported
from msbench.model.call import Call
from msbench.model.status import Status
from msbench.model.trial import Trial
from msbench.plan.grid import make_plan
from msbench.plugins.contract import arranged
from msbench.plugins.declare import data
from msbench.plugins.registry import Registry
from msbench.trial.certified_run import certified_answer
from msbench.trial.guests.process import Guests
from msbench.trial.instances import BuiltInstance, Instances
from msbench.trial.launcher import Launcher
from msbench.trial.loader import Loader, global_generators_kept
from msbench.trial.monitor import Monitor
from msbench.trial.solver_state import SolverState

_DEFAULT_SOLVER = "auto"
#: Matches a request that names an experiment or plugin file, or interpolates. Those can change.
_NAMES_MORE = re.compile(r"experiment|plugins|\.ya?ml|\$")
_MOST_PLANS = 256


@dataclass(frozen=True)
class Solution:
    """An answer with its scores, which mean what the columns of the same names do."""

    #: The coefficients, with any intercept last. For a path it has a row for each of `lams`.
    w: np.ndarray
    objective: float
    lower_bound: float
    error: float
    status: Status
    #: The solver's own seconds.
    time: float
    lams: np.ndarray | None


class _Planned(NamedTuple):
    trial: Trial
    registry: Registry
    loader: Loader


_plans: dict[str, _Planned] = {}


class _Uncopied(BuiltInstance):
    """Hands the solver the caller's own arrays, which `auto` leaves alone."""

    def copy_in(self, layout: str | None) -> Any:
        return arranged(self.instance.view, layout)


class _Trusting(Loader):
    """Spares `auto` the time of putting its globals back, which it leaves alone too."""

    def state_of(self, solver: Call) -> SolverState:
        return SolverState([])


@data
def given_arrays() -> None:
    """Stands in a plan for the data set that the caller has passed, which need not be hashed."""


def solve(words: list[str], keywords: Mapping[str, Any]) -> Solution:
    """Solve the one instance that a command line and the keywords of `msbench.run` describe."""
    keywords, dataset = dict(keywords), None
    if "data" in keywords and experiment.is_data_itself(keywords["data"]):
        dataset, keywords["data"] = keywords["data"], given_arrays
    trial, registry, loader = _planned(words, keywords)
    solver, threads = trial.calls.solver, trial.protocol.threads
    if solver.guest and solver.guest.environment.fault:
        raise InputError(f"{solver.name}: {solver.guest.environment.fault[1]}")
    with (
        global_generators_kept(),
        np.errstate(all="ignore"),
        closing(Guests(registry.pickles)) as guests,
    ):
        if dataset is None:
            instance = Instances(loader, None).get(trial).instance
        else:
            instance = loader.bind(trial.calls.problem, trial.seed)(dataset)
        built = (_Uncopied if solver.name == _DEFAULT_SOLVER else BuiltInstance)(instance, None)
        launcher = Launcher(solver, trial.seed, threads, built, loader, guests, Monitor())
        try:
            w, final, status = certified_answer(launcher, trial.protocol, trial.budget)
        except Unsupported as error:
            raise InputError(f"{solver.name} declines: {error}. Give another solver.") from None
    lams = getattr(instance.view, "lams", None)
    return Solution(w, final.objective, final.lower_bound, final.error, status, final.time, lams)


def _planned(words: list[str], keywords: dict[str, Any]) -> _Planned:
    """Plan a request. One that depends on nothing but its own text is planned only once."""
    try:
        has_arrays = keywords.get("data") is given_arrays
        request = json.dumps([words, keywords | {"data": "arrays"} if has_arrays else keywords])
    except TypeError:
        request = ""
    if request in _plans:
        return _plans[request]
    plan = make_plan(experiment.read(words, keywords, {"solver": _DEFAULT_SOLVER}))
    if (count := sum(grid.size for grid in plan.grids)) != 1:
        raise InputError(
            f"solve takes one problem, data set, solver and seed, but these make {count} trials."
        )
    [trial] = plan.trials()
    kind = _Trusting if trial.calls.solver.name == _DEFAULT_SOLVER else Loader
    planned = _Planned(trial, plan.registry, kind(plan.registry.pickles))
    has_files = trial.calls.files() or trial.calls.solver.guest or _NAMES_MORE.search(request)
    if request and not has_files:
        if len(_plans) >= _MOST_PLANS:
            _plans.clear()
        _plans[request] = planned
    return planned
