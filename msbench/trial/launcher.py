"""Start a run of a solver, with a private copy of the view and a clock of its own."""

from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from msbench.errors import Unsupported
from msbench.model.call import Call
from msbench.plugins.contract import steps_of, within_budget
from msbench.plugins.declare import Plugin
from msbench.trial.clock import Clock
from msbench.trial.decoys import decoy_of
from msbench.trial.instances import BuiltInstance
from msbench.trial.loader import Loader, seed_global_generators
from msbench.trial.monitor import Monitor


class Run:
    """One call of a solver. It does no work until the first of its `steps` is asked for."""

    def __init__(
        self, solve: Callable[[Any], Any], view: Any, clock: Clock, is_metered: bool
    ) -> None:
        self.view = view
        self.clock = clock
        #: Whether the solver has turned out to yield its answers, instead of returning one.
        self.yields = False
        self._is_metered = is_metered
        steps = steps_of(lambda: self._start(solve))
        self.steps: Generator[Any, None, None] = within_budget(steps) if is_metered else steps

    def queries(self) -> Mapping[str, float]:
        """Give the counts of a metered view, which join the metrics."""
        return self.view.meter() if self._is_metered else {}

    def _start(self, solve: Callable[[Any], Any]) -> Any:
        result = solve(self.view)
        self.yields = isinstance(result, Generator)
        return result


@dataclass(frozen=True)
class Launcher:
    """Starts one solver on one instance, as often as a trial needs."""

    solver: Call
    seed: int
    built: BuiltInstance
    loader: Loader
    monitor: Monitor

    @property
    def plugin(self) -> Plugin:
        return self.loader.plugin(self.solver)

    @contextmanager
    def run(
        self, seconds: float, setting: Mapping[str, Any], on_decoy: bool = False
    ) -> Iterator[Run]:
        """Prepare a run with this time limit. `setting` has the parameter of a black box.

        Afterwards the solver forgets the run, unless that was on a decoy in place of the view.
        """
        plugin, secrets = self.plugin, self.built.instance.secrets
        view = self.built.copy_for(plugin)
        if missing := set(plugin.knows) - secrets.keys():
            raise Unsupported(f"must be told {min(missing)}, which this problem does not tell")
        told = {name: secrets[name] for name in plugin.knows}
        seed_global_generators(self.seed)
        function = self.loader.bind(self.solver, self.seed)
        run = Run(
            solve=lambda own_view: function(own_view, **told, **setting),
            view=decoy_of(view, self.built.instance.view) if on_decoy else view,
            clock=Clock(self.monitor, seconds),
            is_metered=self.built.is_metered,
        )
        state = self.loader.state_of(self.solver)
        try:
            yield run
        finally:
            # A generator's clean-up is off the run's clock, but has a limit too.
            self.monitor.clock_starts(0.0, seconds)
            try:
                run.steps.close()
            finally:
                self.monitor.clock_stops()
                if on_decoy:
                    self.loader.keep_state()
                else:
                    state.restore()
