"""Import the plugins of planned calls, and fill in their parameters."""

import copy
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any

import cloudpickle
import numpy as np

from msbench.errors import InputError
from msbench.identity import code
from msbench.model.call import Address, Call
from msbench.plugins.chosen import Chosen
from msbench.plugins.declare import Plugin, plugins_in
from msbench.plugins.registry import Key
from msbench.plugins.stand_ins import import_with_stand_ins
from msbench.trial.solver_state import SolverState

#: One seed gives each kind of plugin a random stream of its own.
_STREAMS = {"data": 0, "problem": 1, "solver": 2, "observer": 3}


class Loader:
    """Loads each plugin of a sweep once."""

    def __init__(self, pickles: Mapping[Key, bytes], is_in_guest: bool = False) -> None:
        """`pickles` holds the plugins that have no module."""
        self._pickles, self._is_in_guest = pickles, is_in_guest
        self._loaded: dict[Address, Plugin] = {}
        self._states: dict[tuple[Address, ...], SolverState] = {}

    def plugin(self, call: Call) -> Plugin:
        if call.address not in self._loaded:
            self._loaded[call.address] = self._load(call)
        return self._loaded[call.address]

    def bind(self, call: Call, seed: int) -> Callable[..., Any]:
        """Give the plugin's function, with its parameters and a fresh random stream filled in."""
        arguments = self._arguments(call)
        if call.takes_rng:
            arguments["rng"] = np.random.default_rng([seed, _STREAMS[call.address.kind]])
        return partial(self.plugin(call).function, **arguments)

    def state_of(self, solver: Call) -> SolverState:
        """Give the snapshot of a solver's state, which is taken before its first run."""
        addresses = tuple(call.address for call in solver.with_parts())
        if addresses not in self._states:
            roots: list[Any] = [self.plugin(call).function for call in solver.with_parts()]
            for address in addresses:  # A helper may be imported inside a function.
                helpers = code.module_closure(address.module).sources if address.module else ()
                roots += [sys.modules.get(name) for name in helpers]
            self._states[addresses] = SolverState(roots)
        return self._states[addresses]

    def keep_state(self) -> None:
        """Let solvers keep what they have set up by now, by having new snapshots taken."""
        self._states.clear()

    def _arguments(self, call: Call) -> dict[str, Any]:
        plain = {
            name: copy.deepcopy(value) if isinstance(value, (list, dict)) else value
            for name, value in call.arguments.items()
            if name in self.plugin(call).parameters
        }
        parts = {n: Chosen(self.plugin(p), self._arguments(p)) for n, p in call.parts.items()}
        return plain | call.file_arguments() | parts

    def _load(self, call: Call) -> Plugin:
        """Load a plugin, provided that its code here is the code that was planned with."""
        address = call.address
        key = address.kind, address.name
        if address.module is None:
            return cloudpickle.loads(self._pickles[key])
        # The process that starts a guest has made this check, and sends it the same files.
        if not self._is_in_guest and address.code != code.source_digest(
            code.module_closure(address.module)
        ):
            raise InputError(
                f"the source of {address.kind} '{address.name}' changed after it was imported. "
                "Run the command again; in a notebook, restart the kernel."
            )
        is_only_declared_here = call.guest is not None and not self._is_in_guest
        load = import_with_stand_ins if is_only_declared_here else import_module
        found = plugins_in(load(address.module))
        return next(plugin for plugin in found if (plugin.kind, plugin.name) == key)


def seed_global_generators(seed: int) -> None:
    """Make plugins repeatable that draw from `random` or `np.random` instead of `rng`."""
    random.seed(seed)
    np.random.seed(seed % 2**32)


@contextmanager
def global_generators_kept() -> Iterator[None]:
    """Leave the caller's random state as it was, though plugins get it seeded."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
