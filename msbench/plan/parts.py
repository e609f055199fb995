"""The choices of one block, in which an interpolation may tie one key to the value of another.

Most blocks are a plain product. Where a key refers to one that is swept, the block is split into
one part for each of its values, in which that key is *pinned*.
"""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import Field

from msbench.config import settings
from msbench.config.experiment import CHOICES, Layer
from msbench.config.interpolation import GivenValues, Resolver, descend
from msbench.config.settings import Rank, Stop
from msbench.errors import unknown
from msbench.model.call import Call
from msbench.plan.selection import Selector
from msbench.plan.values import Axis, alternatives, combinations
from msbench.plugins.declare import Plugin
from msbench.plugins.parameters import Parameter
from msbench.plugins.registry import Registry

_SEED = Parameter("seed", Annotated[int, Field(ge=0, lt=2**63)], 0)
#: Problems have their own solvers and ranking, so every block is split by this too.
_PROBLEM_NAME = "the problem's name"


class Unpinned(Exception):
    """One value of a key is needed, but the key has several."""

    def __init__(self, key: str, options: list[Any]) -> None:
        self.key, self.options = key, options


class Part:
    """A block with some of its keys pinned. Any method may raise `Unpinned`."""

    def __init__(
        self,
        layers: list[Layer],
        pinned: Mapping[str, Any],
        selector: Selector,
        registry: Registry,
        resolver: Resolver,
    ) -> None:
        self._layers, self._pinned = layers, pinned
        self._selector, self._registry, self._resolver = selector, registry, resolver
        self._merged = {key: value for layer in layers for key, value in layer.values.items()}
        self._given = GivenValues(self._merged, resolver, self._one_of)
        self._options: dict[str, list[Any]] = {key: [value] for key, value in pinned.items()}
        self._under_way: set[str] = set()

    def problem_plugin(self) -> Plugin:
        names = self._selector.names("problem", self._layers, self.lookup)
        return self._registry.get("problem", self._one_of(_PROBLEM_NAME, names))

    def calls(self, kind: str) -> list[Call]:
        """List the calls of a choice, such as the solver."""

        def select() -> list[Call]:
            problem = self.problem_plugin()
            fallback = list(problem.solvers) or self._registry.default_solvers()
            only = problem.name if kind == "problem" else None
            return self._selector.select(
                kind, self._layers, self.lookup, fallback if kind == "solver" else [], only
            )

        return self._options_of(kind, select)

    def seeds(self) -> list[int]:
        def expand() -> list[int]:
            seeds = alternatives("seed", self._resolved("seed"), _SEED)
            return list(dict.fromkeys(_SEED.check("seed", seed) for seed in seeds))

        return self._options_of("seed", expand)

    def stops(self) -> list[Stop]:
        """Multiply out the `stop.*` keys."""

        def expand() -> list[Stop]:
            schema = {f"stop.{name}": field for name, field in settings.schema(Stop).items()}
            for key in self._merged:
                if key.startswith("stop.") and key not in schema:
                    raise unknown("key", key, schema)
            axes = {
                field.name: Axis.of(key, self._merged[key], field, self._resolver)
                for key, field in schema.items()
            }
            points = combinations("stop", axes, self.lookup)
            return list(dict.fromkeys(settings.build(Stop, "stop.", point) for point in points))

        return self._options_of("stop", expand)

    def rank(self) -> Rank:
        name = self._resolved("rank") or self.problem_plugin().rank
        return settings.build(Rank, "", {"rank": name, "margin": self._resolved("margin")})

    def lookup(self, key: str) -> Any:
        """Give the value of a key in this part, which is a plugin's default if none was given."""
        group, *path = ("stop.threads" if key == "threads" else key).split(".")
        if group in CHOICES and path in ([], ["name"]):
            if group == "problem":
                return self.problem_plugin().name
            if group not in self._under_way:
                calls = self.calls(group)
                return self._one_of(group, calls).name if calls else None
        if group not in self._under_way:
            if group == "seed":
                return self._one_of(group, self.seeds())
            if group == "stop":
                return descend(vars(self._one_of(group, self.stops())), path, key)
            if group in CHOICES and (calls := self.calls(group)):
                arguments = self._one_of(group, calls).all_arguments()
                if path[0] in arguments:
                    return descend(arguments, path, key)
        return self._given.lookup(key, self.lookup)

    def _resolved(self, key: str) -> Any:
        return self._resolver.resolve(key, self._merged[key], self.lookup)

    def _options_of(self, key: str, expand: Callable[[], list[Any]]) -> list[Any]:
        if key not in self._options:
            self._under_way.add(key)
            self._options[key] = expand()
            self._under_way.discard(key)
        return self._options[key]

    def _one_of(self, key: str, options: list[Any]) -> Any:
        if key in self._pinned:
            return self._pinned[key]
        if len(options) != 1:
            raise Unpinned(key, options)
        return options[0]
