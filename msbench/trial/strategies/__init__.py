"""The ways of driving a solver. Each is a `Strategy`, and returns a `Measurement`."""

from msbench.trial.launcher import Launcher
from msbench.trial.strategies.base import Strategy
from msbench.trial.strategies.restarts import IterationRestarts, ToleranceRestarts
from msbench.trial.strategies.steps import Steps
from msbench.trial.strategies.warm_starts import WarmStarts

_BY_RESTART: dict[str | None, type[Strategy]] = {
    None: Steps,
    "tol": ToleranceRestarts,
    "max_iter": IterationRestarts,
}


def strategy_for(launcher: Launcher) -> type[Strategy]:
    """Choose the strategy that a solver's declaration asks for, on its launcher's instance."""
    restart = launcher.plugin.restart
    return WarmStarts if launcher.needs_warm_starts and not restart else _BY_RESTART[restart]
