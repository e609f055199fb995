"""Short names for tables, rows and legends. Each shows what differs among the trials at hand.

A name is for people. Nothing is grouped or matched by one.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from msbench.model.identities import Choice, Protocol
from msbench.model.record import TrialRecord

K = TypeVar("K", bound=Hashable)
#: The most libraries that a name lists, and the digits that it shows of a hash.
_MOST_LIBRARIES, _DIGITS = 2, 6


class Names:
    """Names for the workloads, variants, protocols and machines of some trials.

    Things with different ids get different names. `hidden` is a config key to leave out, such as
    the one on a plot's axis; things that differ only in it then share a name.
    """

    def __init__(self, trials: Iterable[TrialRecord], hidden: str = "") -> None:
        # Where one thing was described in two ways, as a file by two paths, the later counts.
        samples = {(t.configuration, t.provenance): t for t in trials}.values()
        latest = sorted(samples, key=lambda trial: trial.recency)
        used: dict[str, list[_Use]] = defaultdict(list)
        for trial in latest:
            for kind, choice in trial.configuration.choices.items():
                used[kind].append(_Use(choice, trial.provenance.versions))
        self._hidden = hidden
        self._choices = {kind: _name_choices(uses, hidden) for kind, uses in used.items()}
        self._signatures = {
            use.choice: signature(use.choice, hidden) for u in used.values() for use in u
        }
        self._protocols = self._name_protocols({t.configuration.protocol for t in latest})
        self._has_several_machines = len({trial.machine.id for trial in latest}) > 1

    def workload(self, trial: TrialRecord, separator: str = " on ") -> str:
        workload = trial.configuration.workload
        data = [self._choice("data", workload.data)] if workload.data else []
        return separator.join([self._choice("problem", workload.problem), *data])

    def variant(self, trial: TrialRecord) -> str:
        return self._choice("solver", trial.configuration.variant.solver)

    def conditions(self, trial: TrialRecord) -> list[str]:
        """Name the protocol and the machine, each only if the trials have several."""
        protocol = self._protocols[trial.configuration.protocol]
        machine = trial.machine.cpu if self._has_several_machines else ""
        return [name for name in (protocol, machine) if name]

    def _choice(self, kind: str, choice: Choice) -> str:
        return self._choices[kind][self._signatures[choice]]

    def _name_protocols(self, protocols: Collection[Protocol]) -> dict[Protocol, str]:
        settings: dict[Protocol, dict[str, Any]] = {}
        for protocol in protocols:
            observer = protocol.observer and self._choice("observer", protocol.observer)
            settings[protocol] = {**protocol.settings, "observer": observer}
            settings[protocol].pop(self._hidden, None)
        keys = _differing_keys(settings.values())
        harnesses = {protocol.harness for protocol in protocols}
        hashed = {harness for harness in harnesses if not harness.startswith("format")}
        names = {}
        for protocol, values in settings.items():
            words = [f"{key}={text(values[key])}" for key in keys if values[key] is not None]
            if protocol.harness not in hashed and len(harnesses) > 1:
                words.append(f"stored in {protocol.harness}")
            elif len(hashed) > 1:
                words.append(short_hash("harness", protocol.harness))
            names[protocol] = " ".join(words)
        return names


def signature(choice: Choice, hidden: str) -> Hashable:
    """Give a key that is equal for choices that differ at most in the config key `hidden`."""
    # A file counts by its content. Trials that were stored without that have only its path.
    paths = dict.fromkeys(choice.paths) if choice.content else choice.paths
    values = {**choice.parameters, **paths}
    values.pop(hidden, None)
    return choice.name, repr(sorted(values.items())), choice.content, choice.code, choice.libraries


def disambiguated(
    names: Mapping[K, str], *details: Callable[[list[K]], Mapping[K, str]]
) -> dict[K, str]:
    """Add details to the names that several things share, until each has its own.

    Each of `details` describes the things that still share a name. One that says the same of them
    all is passed over.
    """
    names = dict(names)
    for describe in details:
        sharing: dict[str, list[K]] = defaultdict(list)
        for key, name in names.items():
            sharing[name].append(key)
        for keys in sharing.values():
            if len(keys) > 1 and len(set((added := describe(keys)).values())) > 1:
                names |= {key: f"{names[key]} ({added[key]})" for key in keys if added[key]}
    return names


def differing_versions(versions: Mapping[K, Mapping[str, str]]) -> dict[K, str]:
    """Name the libraries that all of these have, but not in one version."""
    common = set.intersection(*(set(found) for found in versions.values()))
    libraries = [key for key in sorted(_differing_keys(versions.values())) if key in common]
    return {
        key: ", ".join(f"{library} {found[library]}" for library in libraries[:_MOST_LIBRARIES])
        for key, found in versions.items()
    }


def short_hash(what: str, digest: str) -> str:
    """Name a hash, or give "" if there is none."""
    return f"{what} {digest[:_DIGITS]}" if digest else ""


def text(value: Any) -> str:
    """Write a parameter's value as a user would."""
    if isinstance(value, bool):
        return str(value).lower()
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


class _Use(NamedTuple):
    """A chosen plugin, with the versions of a trial that used it."""

    choice: Choice
    versions: Mapping[str, str]


def _name_choices(all_uses: list[_Use], hidden: str) -> dict[Hashable, str]:
    latest = {use.choice: use for use in all_uses}.values()
    uses = {signature(use.choice, hidden): use for use in latest}
    by_plugin: dict[str, list[Mapping[str, Any]]] = defaultdict(list)
    for choice, _ in uses.values():
        by_plugin[choice.name].append(choice.parameters)
    for settings in by_plugin.values():  # A solver has this key only where it was given.
        settings[:] = [{"solver.requires": None, **values} for values in settings]
    shown = {
        name: [key for key in _differing_keys(settings, always="data.path") if key != hidden]
        for name, settings in by_plugin.items()
    }

    def name_of(choice: Choice) -> str:
        values = [(key, choice.parameters.get(key)) for key in shown[choice.name]]
        words = [f"{k.partition('.')[2]}={text(value)}" for k, value in values if value is not None]
        return " ".join([choice.name, *words])

    # Choices that were stored without fingerprints never meet the others, so may share a name.
    names = {key: name_of(use.choice) for key, use in uses.items()}
    with_fingerprints = disambiguated(
        {key: name for key, name in names.items() if uses[key].choice.code},
        lambda keys: {key: short_hash("content", uses[key].choice.content) for key in keys},
        lambda keys: {key: short_hash("code", uses[key].choice.code) for key in keys},
        lambda keys: differing_versions({key: uses[key].versions for key in keys}),
        lambda keys: {key: short_hash("libraries", uses[key].choice.libraries) for key in keys},
    )
    without = disambiguated(
        {key: name for key, name in names.items() if not uses[key].choice.code},
        lambda keys: {key: ", ".join(map(str, uses[key].choice.paths.values())) for key in keys},
    )
    return with_fingerprints | without


def _differing_keys(settings: Iterable[Mapping[str, Any]], always: str = "") -> list[str]:
    """List the keys that have several values among the settings that have them."""
    seen: dict[str, set[str]] = defaultdict(set)
    for values in settings:
        for key, value in values.items():
            seen[key].add(repr(value))
    return [key for key, values in seen.items() if len(values) > 1 or key == always]
