"""msbench: which solver is best on this problem, by how much, and did this commit change that?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from msbench.analysis.claims import Claim as Claim
    from msbench.analysis.claims import Estimate as Estimate
    from msbench.analysis.claims import Plot as Plot
    from msbench.analysis.rates import rates as rates
    from msbench.api import charts as charts
    from msbench.api import check as check
    from msbench.api import load as load
    from msbench.api import report as report
    from msbench.api import run as run
    from msbench.api import solve as solve
    from msbench.errors import BudgetSpent as BudgetSpent
    from msbench.errors import InputError as InputError
    from msbench.errors import Unsupported as Unsupported
    from msbench.model.record import TrialRecord as TrialRecord
    from msbench.model.status import Status as Status
    from msbench.plugins.chosen import Chosen as Chosen
    from msbench.plugins.chosen import choice as choice
    from msbench.plugins.contract import Answer as Answer
    from msbench.plugins.contract import Bracket as Bracket
    from msbench.plugins.contract import ConvexScorer as ConvexScorer
    from msbench.plugins.contract import Finding as Finding
    from msbench.plugins.contract import Instance as Instance
    from msbench.plugins.contract import PathScorer as PathScorer
    from msbench.plugins.contract import Scorer as Scorer
    from msbench.plugins.declare import data as data
    from msbench.plugins.declare import observer as observer
    from msbench.plugins.declare import plugin as plugin
    from msbench.plugins.declare import problem as problem
    from msbench.plugins.declare import ranking as ranking
    from msbench.plugins.declare import solver as solver
    from msbench.plugins.declare import study as study
    from msbench.plugins.parameters import Sweep as Sweep
    from msbench.plugins.ranking import Ranking as Ranking
    from msbench.solving import Solution as Solution
    from msbench.store.results import Results as Results

# Names load on first use, so that `msbench --help` imports no numerical library.
_MODULES = {
    "analysis.claims": ["Claim", "Estimate", "Plot"],
    "analysis.rates": ["rates"],
    "api": ["charts", "check", "load", "report", "run", "solve"],
    "errors": ["BudgetSpent", "InputError", "Unsupported"],
    "model.record": ["TrialRecord"],
    "model.status": ["Status"],
    "plugins.chosen": ["Chosen", "choice"],
    "plugins.contract": [
        "Answer",
        "Bracket",
        "ConvexScorer",
        "Finding",
        "Instance",
        "PathScorer",
        "Scorer",
    ],
    "plugins.declare": ["data", "observer", "plugin", "problem", "ranking", "solver", "study"],
    "plugins.parameters": ["Sweep"],
    "plugins.ranking": ["Ranking"],
    "solving": ["Solution"],
    "store.results": ["Results"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'msbench' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"msbench.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
