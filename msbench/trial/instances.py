"""Build the data and the instance of a trial, and keep them for the trials that follow."""

import copy
import gc
import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from msbench.errors import InputError
from msbench.identity.hashing import file_digest
from msbench.model.call import Call
from msbench.model.trial import SeededId, Trial
from msbench.plugins.contract import Describable, Instance, Metered, PathScorer
from msbench.trial import data_cache
from msbench.trial.copies import LARGE, bytes_in
from msbench.trial.loader import Loader, seed_global_generators
from msbench.trial.loans import Loan
from msbench.trial.monitor import Bounds


@dataclass
class BuiltInstance:
    """An instance, with what the harness has derived from it."""

    instance: Instance
    #: The seed, if the instance or its data was drawn from the global generators.
    drawn_with: int | None
    bounds: Bounds = field(default_factory=dict)
    #: Whether the monitor has been told that it exists.
    is_announced: bool = False
    _loan: Loan | None = None
    #: Whether it is one point of a path, whose scores are not the trial's.
    is_point: ClassVar[bool] = False

    @cached_property
    def is_metered(self) -> bool:
        return isinstance(self.instance.view, Metered)

    @cached_property
    def size(self) -> int:
        """The bytes in the view's arrays."""
        return bytes_in(self.instance.view)

    def copy_in(self, layout: str | None) -> Any:
        """Give a private copy of the view, in a solver's layout."""
        if not (self._loan and self._loan.serves(layout)):
            if self._loan and self.size >= LARGE:
                self._loan = None
                gc.collect()  # The last run's copy may be held by a cycle.
            self._loan = Loan(self.instance.view, layout)
        return self._loan.lend()

    def at_point(self, index: int, start: np.ndarray | None) -> "BuiltInstance":
        """Give one point of a path as an instance of its own, with this warm start."""
        whole = self.instance
        assert isinstance(whole.scorer, PathScorer)
        view, scorer = whole.view.point(index, start), whole.scorer.points[index]
        point = Instance(view, scorer, whole.secrets)
        return _Point(point, self.drawn_with, path=self, index=index, start=start)


@dataclass(kw_only=True)
class _Point(BuiltInstance):
    """Its copies come from the path, whose data is then arranged only once."""

    path: BuiltInstance
    index: int
    start: np.ndarray | None
    is_point: ClassVar[bool] = True

    @cached_property
    def size(self) -> int:
        return self.path.size

    def copy_in(self, layout: str | None) -> Any:
        return self.path.copy_in(layout).point(self.index, copy.copy(self.start))


class _Result(NamedTuple):
    """What a data source or a problem returned."""

    value: Any
    #: The seed, if the plugin drew from the global generators, which no plan can foresee.
    drawn_with: int | None


class Instances:
    """Keeps the latest data set and the latest instance. The order of trials makes that enough."""

    def __init__(self, loader: Loader, cache_folder: str | None) -> None:
        self._loader, self._cache_folder = loader, cache_folder
        self._data: dict[SeededId, data_cache.Original] = {}
        self._built: dict[SeededId, BuiltInstance] = {}
        self._description = ""

    def has(self, trial: Trial) -> bool:
        built = self._built.get(trial.instance)
        return built is not None and built.drawn_with in (None, trial.seed)

    @property
    def holds_large_instance(self) -> bool:
        return any(built.size >= LARGE for built in self._built.values())

    def drop_instance(self) -> None:
        """Free the instance. It is built again if another trial needs it."""
        was_large = self.holds_large_instance
        self._built.clear()
        if was_large:
            gc.collect()  # A cycle may hold it.

    def get(self, trial: Trial) -> BuiltInstance:
        """Give the trial's instance. Bad data raises an `InputError` that says which it was."""
        if not self.has(trial):
            self.drop_instance()  # The old one is freed before the new one takes its memory.
            try:
                self._built[trial.instance] = self._build(trial)
            except InputError as error:
                source = f" on {_source_of(trial.calls.data)}" if trial.calls.data else ""
                raise InputError(f"{trial.calls.problem.name}{source}: {error}") from None
        return self._built[trial.instance]

    def take_description(self) -> str:
        """Say what the last data file held, unless that has been said already."""
        description, self._description = self._description, ""
        return description

    def _build(self, trial: Trial) -> BuiltInstance:
        inputs, drawn_with = [], None
        if trial.calls.data:
            data, drawn_with = self._data_of(trial.calls.data, trial.seed)
            inputs.append(data)
        result = self._call(trial.calls.problem, trial.seed, *inputs)
        if not isinstance(result.value, Instance):
            found = type(result.value).__name__
            raise TypeError(f"problem {trial.calls.problem.name} returned {found}, not an Instance")
        return BuiltInstance(result.value, result.drawn_with if drawn_with is None else drawn_with)

    def _data_of(self, call: Call, seed: int) -> _Result:
        key = call.id, seed if call.takes_rng else None
        if is_new := key not in self._data:
            self._data.clear()
            make = partial(self._call, call, seed)
            self._data[key] = data_cache.fetch(self._cache_folder, key, make, call.takes_rng)
        result = self._data[key].copy()
        if result.drawn_with not in (None, seed):
            del result
            self._data[key] = data_cache.Original(self._call(call, seed))
            result = self._data[key].copy()
        if is_new and call.files and isinstance(result.value, Describable):
            self._description = f"{_source_of(call)}: {result.value.describe()}"
        return result

    def _call(self, call: Call, seed: int, *inputs: Any) -> _Result:
        seed_global_generators(seed)
        with _entropy_from_the_global_generator():
            value = self._loader.bind(call, seed)(*inputs)
        next_draws = random.random(), np.random.random()
        seed_global_generators(seed)
        has_drawn = next_draws != (random.random(), np.random.random())
        for file in chain(*call.files.values()):
            if file_digest(Path(file.path)) != file.digest:
                raise InputError(f"{file.path} changed during the sweep. Run the command again.")
        return _Result(value, seed if has_drawn else None)


@contextmanager
def _entropy_from_the_global_generator() -> Iterator[None]:
    """Make `np.random.default_rng()` repeatable, so that all solvers get one instance."""
    namespace = vars(np.random.bit_generator)
    original, namespace["randbits"] = namespace["randbits"], random.getrandbits
    try:
        yield
    finally:
        namespace["randbits"] = original


def _source_of(data: Call) -> str:
    """Name a data source by its file, if it has one."""
    return next((str(data.arguments[name]) for name in data.files), data.name)
