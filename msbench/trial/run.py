"""One run of a solver: its private view, its steps, its clock and its judge."""

import copy
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from msbench.errors import Unsupported
from msbench.plan.trials import Call
from msbench.plugins.contract import metered, steps_of
from msbench.trial.clock import Clock
from msbench.trial.instances import Plugins, Prepared, seed_global_generators
from msbench.trial.watch import Watch


@dataclass(frozen=True)
class Run:
    """A solver that is about to take its first step."""

    view: Any
    steps: Generator[Any, None, None]
    clock: Clock
    #: The bytes in the view's arrays.
    size: int


@dataclass(frozen=True)
class Launcher:
    """Starts one solver on one instance, as often as a trial needs."""

    solver: Call
    seed: int
    prepared: Prepared
    plugins: Plugins
    watch: Watch

    @property
    def restart(self) -> str | None:
        return self.plugins.resolve(self.solver).restart

    @contextmanager
    def run(self, seconds: float, setting: Any = None) -> Iterator[Run]:
        """`setting` is that of a black box."""
        plugin, secrets = self.plugins.resolve(self.solver), self.prepared.instance.secrets
        copies: dict[int, Any] = {}
        view = copy.deepcopy(self.prepared.view_for(plugin), copies)
        size = sum(part.nbytes for part in copies.values() if isinstance(part, np.ndarray))
        if missing := set(plugin.knows) - secrets.keys():
            raise Unsupported(f"must be told {min(missing)}, which this problem does not tell")
        keywords = {name: secrets[name] for name in plugin.knows}
        if plugin.restart:
            keywords[plugin.restart] = setting
        seed_global_generators(self.seed)
        steps = steps_of(partial(self.plugins.bind(self.solver, self.seed), view, **keywords))
        if hasattr(view, "meter"):
            steps = metered(steps)
        try:
            yield Run(view, steps, Clock(self.watch, seconds), size)
        finally:
            # A generator's clean-up is off the run's clock, but has a limit too.
            with Clock(self.watch, seconds).running():
                steps.close()
