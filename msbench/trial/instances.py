"""Build instances, and hand solvers their own copies of the view."""

import copy
import dataclasses
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from msbench.errors import InputError
from msbench.plan.trials import Call, Trial
from msbench.plugins.chosen import Chosen
from msbench.plugins.contract import Instance
from msbench.plugins.declare import Plugin
from msbench.plugins.fingerprint import file_digest
from msbench.trial import shelf
from msbench.trial.judge import Bound

#: One seed gives separate random streams.
_STREAMS = {"data": 0, "problem": 1, "solver": 2, "observer": 3}
#: An instance's lower bounds, by the target and the seconds that they were sought with.
Bounds = dict[tuple[float, float], Bound]


class Plugins:
    """Imports each plugin once."""

    def __init__(self) -> None:
        self._resolved: dict[tuple[str, str, str], Plugin] = {}

    def resolve(self, call: Call) -> Plugin:
        address = call.address
        key = address.kind, address.name, address.fingerprint.digest
        if key not in self._resolved:
            self._resolved[key] = address.resolve()
        return self._resolved[key]

    def bind(self, call: Call, seed: int) -> Callable[..., Any]:
        """The plugin's function with its parameters and a fresh random stream filled in."""
        arguments = self._arguments(call)
        if call.takes_rng:
            arguments["rng"] = np.random.default_rng([seed, _STREAMS[call.address.kind]])
        return partial(self.resolve(call).function, **arguments)

    def _arguments(self, call: Call) -> dict[str, Any]:
        plain = {
            name: copy.deepcopy(value) if isinstance(value, (list, dict)) else value
            for name, value in call.arguments.items()
        }
        parts = {n: Chosen(self.resolve(p), self._arguments(p)) for n, p in call.parts.items()}
        return plain | call.located() | parts


@dataclass
class Prepared:
    """An instance with what the harness has derived from it."""

    instance: Instance
    bounds: Bounds = field(default_factory=dict)
    #: Whether the supervisor has been told of it.
    announced: bool = False
    _arranged: dict[str | None, Any] = field(default_factory=dict)

    def view_for(self, solver: Plugin) -> Any:
        """The view in the solver's layout. It is shared: solvers get copies."""
        view = self.instance.view
        layout = solver.layout_for(view)
        if layout not in self._arranged:
            self._arranged[layout] = solver.arrange(view, layout)
        return self._arranged[layout]


def kind_of(value: Any) -> Any:
    """What just-in-time compilers specialise on: classes, and arrays' types and shapes."""
    if dataclasses.is_dataclass(value):
        return type(value), *(kind_of(getattr(value, f.name)) for f in dataclasses.fields(value))
    return type(value), getattr(value, "shape", None), getattr(value, "dtype", None)


class _Kept(NamedTuple):
    key: Any
    value: Any
    #: The seed, if the value was drawn from the global generators, which no key can foresee.
    seed: int | None

    def serves(self, key: Any, seed: int) -> bool:
        return self.key == key and self.seed in (None, seed)


_NOTHING = _Kept(None, None, None)


class Instances:
    """Keeps the latest data set and instance, which the schedule's order makes enough."""

    def __init__(self, plugins: Plugins, shelf_folder: str | None) -> None:
        self._plugins, self._shelf = plugins, shelf_folder
        self._data = self._prepared = _NOTHING
        #: A description of the last data file, until someone takes it.
        self.read = ""

    def get(self, trial: Trial) -> Prepared:
        if not self._prepared.serves(trial.instance_key, trial.seed):
            self._prepared = _NOTHING
            try:
                self._prepared = self._build(trial)
            except InputError as error:
                raise InputError(f"{_describe(trial)}: {error}") from None
        return self._prepared.value

    def _build(self, trial: Trial) -> _Kept:
        inputs = []
        if trial.data:
            if not self._data.serves(trial.data_key, trial.seed):
                self._data = _NOTHING
                make = partial(self._call, trial.data, trial.seed)
                value, seed = shelf.fetch(self._shelf, trial.data_key, make, bool(trial.data.files))
                self._data = _Kept(
                    trial.data_key, *((value, seed) if seed in (None, trial.seed) else make())
                )
                if trial.data.files and hasattr(value, "describe"):
                    self.read = f"{_source(trial.data)}: {value.describe()}"
            # A problem that edits its data must not change the next problem's.
            inputs.append(copy.deepcopy(self._data.value))
        instance, seed = self._call(trial.problem, trial.seed, *inputs)
        if not isinstance(instance, Instance):
            found = type(instance).__name__
            raise TypeError(f"problem {trial.problem.name} returned {found}, not an Instance")
        seed = self._data.seed if seed is None and trial.data else seed
        return _Kept(trial.instance_key, Prepared(instance), seed)

    def _call(self, call: Call, seed: int, *inputs: Any) -> tuple[Any, int | None]:
        """The result, and the seed if the global generators were drawn from."""
        seed_global_generators(seed)
        result = self._plugins.bind(call, seed)(*inputs)
        following = random.random(), np.random.random()
        seed_global_generators(seed)
        for file in chain(*call.files.values()):
            if file_digest(Path(file.path)) != file.digest:
                raise InputError(f"{file.path} changed during the sweep. Run the command again.")
        return result, None if following == (random.random(), np.random.random()) else seed


def seed_global_generators(seed: int) -> None:
    """Make plugins repeatable that draw from `random` or `np.random` instead of `rng`."""
    random.seed(seed)
    np.random.seed(seed % 2**32)


def _describe(trial: Trial) -> str:
    return trial.problem.name + (f" on {_source(trial.data)}" if trial.data else "")


def _source(data: Call) -> str:
    return next((str(data.arguments[name]) for name in data.files), data.name)
