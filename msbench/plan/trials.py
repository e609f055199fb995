"""What a planned trial is."""

from dataclasses import asdict, dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from msbench.config import compose
from msbench.config.settings import Ranking, Stop
from msbench.plugins.fingerprint import digest, harness_digest
from msbench.plugins.registry import Address


class File(NamedTuple):
    """A file that a parameter names, with a hash of its content."""

    path: str
    digest: str


@dataclass(frozen=True, eq=False)
class Call:
    """A plugin with a value for each of its parameters."""

    address: Address
    arguments: dict[str, Any]
    takes_rng: bool
    files: dict[str, list[File]] = field(default_factory=dict)
    #: The plugins that its parameters name.
    parts: dict[str, "Call"] = field(default_factory=dict)
    #: The parameters that differ from their defaults.
    changed: tuple[str, ...] = ()
    #: The secrets that a solver is told.
    knows: tuple[str, ...] = ()
    #: A problem's reference solvers.
    references: tuple["Call", ...] = ()

    @property
    def name(self) -> str:
        return self.address.name

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """Its arguments and its parts', under their config keys."""
        return {f"{self.address.kind}.{name}": value for name, value in self.flat.items()}

    @cached_property
    def label(self) -> str:
        """As on a command line, without the defaults."""
        changed = {*self.changed, *(name for part in self.parts.values() for name in part.changed)}
        kind = self.address.kind
        values = (f"{kind}.{name}={value}" for name, value in self.flat.items() if name in changed)
        return " ".join([f"{kind}={self.name}", *values])

    def walk(self) -> list["Call"]:
        """This call, and all that it names."""
        inner = (*self.parts.values(), *self.references)
        return [self, *(call for part in inner for call in part.walk())]

    def file_lists(self) -> list[list[File]]:
        return [files for call in self.walk() for files in call.files.values()]

    def located(self) -> dict[str, Any]:
        """The arguments that name files, as absolute paths."""
        paths = {name: [Path(file.path) for file in files] for name, files in self.files.items()}
        return {k: v if isinstance(self.arguments[k], list) else v[0] for k, v in paths.items()}

    @cached_property
    def flat(self) -> dict[str, Any]:
        inner = {k: v for part in self.parts.values() for k, v in part.flat.items()}
        return self.arguments | {k: v for k, v in inner.items() if k not in self.arguments}

    @cached_property
    def libraries(self) -> dict[str, str]:
        inner = {k: v for part in self.parts.values() for k, v in part.libraries.items()}
        return self.address.fingerprint.libraries | inner

    @cached_property
    def configuration(self) -> str:
        """A hash of what the user chose."""
        return digest(self.name, repr(sorted(self.parameters.items())))

    @cached_property
    def key(self) -> str:
        """A hash of what the user chose, and of the code and the files behind it."""
        contents = (file.digest for files in self.files.values() for file in files)
        called = (call.key for call in (*self.parts.values(), *self.references))
        return digest(self.configuration, self.address.fingerprint.digest, *contents, *called)


class Trial(NamedTuple):
    """One solver on one instance. A problem that makes its own data has no `data`."""

    problem: Call
    data: Call | None
    solver: Call
    seed: int
    stop: Stop
    #: How it is ranked, which is no part of its key.
    ranking: Ranking
    observer: Call | None

    @property
    def calls(self) -> list[Call]:
        return [call for call in (self.problem, self.data, self.solver, self.observer) if call]

    @property
    def parameters(self) -> dict[str, Any]:
        """Every parameter under its config key."""
        own = {key: value for call in self.calls for key, value in call.parameters.items()}
        watched = {"observer": self.observer.name} if self.observer else {}
        told = {"solver.knows": ",".join(self.solver.knows)} if self.solver.knows else {}
        return own | told | watched | _stop_parameters(self.stop)

    @property
    def label(self) -> str:
        """What matches a trial with the same one in another version, whose defaults may differ."""
        return " ".join([*(call.label for call in self.calls), *_stop_label(self.stop)])

    @property
    def configuration(self) -> str:
        """Of all stored trials with one configuration, tables show one."""
        choices = (call.configuration for call in self.calls)
        return digest(*choices, str(self.seed), _stop_text(self.stop))

    @property
    def key(self) -> str:
        """A stored trial with this key is reused."""
        choices = (call.key for call in self.calls)
        return digest(*choices, str(self.seed), _stop_text(self.stop), harness_digest())

    @property
    def data_key(self) -> tuple[str, int | None] | None:
        """Equal for trials that share their data."""
        return self._seeded(self.data) if self.data else None

    @property
    def instance_key(self) -> tuple[Any, ...]:
        """Equal for trials that share their instance."""
        return self.data_key, self._seeded(self.problem)

    def _seeded(self, call: Call) -> tuple[str, int | None]:
        return call.key, self.seed if call.takes_rng else None


@cache
def _stop_parameters(stop: Stop) -> dict[str, Any]:
    return {f"stop.{name}": value for name, value in asdict(stop).items()}


@cache
def _stop_label(stop: Stop) -> list[str]:
    defaults = compose.default_stop()
    return [
        f"stop.{name}={value}" for name, value in asdict(stop).items() if value != defaults[name]
    ]


_stop_text = cache(repr)
