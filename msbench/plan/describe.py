"""Make the identity records of planned calls, with the labels under which people see them."""

import os
from dataclasses import asdict
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from msbench.config import compose
from msbench.config.grammar import format_override
from msbench.config.settings import Rank, Stop
from msbench.identity import ids
from msbench.identity.harness import harness_digest
from msbench.identity.hashing import digest
from msbench.model.call import Call, File
from msbench.model.configuration import Budget, Conditions, RankingChoice
from msbench.model.identities import Choice, Label, Protocol, Variant, Workload
from msbench.plugins.chosen import Chosen
from msbench.plugins.declare import Plugin
from msbench.plugins.registry import Registry


class _Override(NamedTuple):
    """A key whose value is not its default."""

    key: str
    value: Any
    #: The files that the value names, if it names any.
    files: list[File] | None = None


class Describer:
    """Describes each call once."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._choices: dict[Call, Choice] = {}

    def workload(self, problem: Call, data: Call | None) -> Workload:
        return Workload(
            id=ids.workload_id(problem, data),
            problem=self._choice(problem),
            data=self._choice(data) if data else None,
            takes_seed=problem.takes_rng or (data is not None and data.takes_rng),
        )

    def variant(self, solver: Call) -> Variant:
        return Variant(ids.variant_id(solver), self._choice(solver))

    def conditions(self, stop: Stop, rank: Rank, observer: Call | None) -> Conditions:
        budget = Budget(stop.time, stop.steps, stop.memory, stop.warmup)
        values, defaults = asdict(stop), compose.default_stop()
        settings = {name: value for name, value in values.items() if name not in asdict(budget)}
        protocol = Protocol(
            id=ids.protocol_id(settings, observer, harness_digest()),
            observer=self._choice(observer) if observer else None,
            harness=harness_digest(),
            **settings,
        )
        is_column = rank.rank not in self._registry.names("ranking")
        changed = [name for name, value in values.items() if value != defaults[name]]
        label = _label([_Override(f"stop.{name}", values[name]) for name in changed])
        return Conditions(protocol, budget, RankingChoice(rank.rank, rank.margin, is_column), label)

    def _choice(self, call: Call) -> Choice:
        if call not in self._choices:
            self._choices[call] = self._new_choice(call)
        return self._choices[call]

    def _new_choice(self, call: Call) -> Choice:
        kind = call.address.kind
        fingerprint = self._registry.fingerprint(kind, call.name)
        parameters = {f"{kind}.{name}": value for name, value in call.all_arguments().items()}
        if knows := self._plugin(call).knows:
            parameters["solver.knows"] = ",".join(knows)
        paths: dict[str, Any] = {}
        contents = [fingerprint.content] if fingerprint.content else []
        for part in call.with_parts():
            paths |= {f"{kind}.{name}": path for name, path in part.file_arguments().items()}
            contents += [file.digest for files in part.files.values() for file in files]
        label = _label([_Override(kind, call.name), *self._overrides(call)], fingerprint.content)
        code, libraries = ids.code_and_libraries(fingerprint, call.guest)
        return Choice(
            name=call.name,
            parameters=to_jsonable_python(parameters, fallback=repr),
            label=label,
            paths=to_jsonable_python(paths),
            content=digest(*contents) if contents else "",
            code=code,
            libraries=libraries,
        )

    def _overrides(self, call: Call) -> list[_Override]:
        """List the keys that must be given to get this call and its parts."""
        found: dict[str, _Override] = {}
        for part in call.with_parts():
            plugin = self._plugin(part)
            # Giving one exclusive parameter clears the others, so that goes without saying.
            is_one_given = any(part.arguments[name] is not None for name in plugin.exclusive)
            for name, value in part.arguments.items():
                is_implied = value is None and is_one_given and name in plugin.exclusive
                if not is_implied and not _is_default(value, plugin.default_of(name)):
                    key = f"{call.address.kind}.{name}"
                    found.setdefault(key, _Override(key, value, part.files.get(name)))
        return list(found.values())

    def _plugin(self, call: Call) -> Plugin:
        return self._registry.get(call.address.kind, call.name)


def _is_default(value: Any, default: Any) -> bool:
    if isinstance(default, Chosen):
        return value == default.plugin.name
    return value is default or (value == default) is True  # An array compares by element.


def _label(overrides: list[_Override], content: str = "") -> Label:
    """Write a label. `content` is the hash of the arrays that a data source holds, if any."""
    runnable, by_content = [], []
    for key, value, files in overrides:
        if files is None:
            runnable.append(format_override(key, to_jsonable_python(value, fallback=repr)))
            by_content.append(runnable[-1])
        else:
            runnable.append(format_override(key, _paths_from_here(value, files)))
            by_content.append(f"{key}=<{digest(*(file.digest for file in files))}>")
    if content:
        by_content.append(f"<{content}>")
    plain = [f"{key}={value}" for key, value, _ in overrides if value is not None]
    return Label(" ".join(runnable), " ".join(plain), " ".join(by_content))


def _paths_from_here(given: str | list[str], files: list[File]) -> str | list[str]:
    """Respell the paths that were found beside an experiment file, for the working folder."""

    def respelt(path: str, file: File) -> str:
        is_from_here = os.path.abspath(os.path.expanduser(path)) == os.path.abspath(file.path)
        return path if is_from_here else os.path.relpath(file.path)

    if isinstance(given, list):
        return [respelt(path, file) for path, file in zip(given, files, strict=True)]
    return respelt(given, files[0])
