"""The ways of driving a solver. Each is a `Strategy`, and returns a `Measurement`."""

from msbench.plugins.declare import Plugin
from msbench.trial.strategies.base import Strategy
from msbench.trial.strategies.restarts import IterationRestarts, ToleranceRestarts
from msbench.trial.strategies.steps import Steps

_BY_RESTART: dict[str | None, type[Strategy]] = {
    None: Steps,
    "tol": ToleranceRestarts,
    "max_iter": IterationRestarts,
}


def strategy_for(solver: Plugin) -> type[Strategy]:
    """Choose the strategy that a solver's declaration asks for."""
    return _BY_RESTART[solver.restart]
