"""Layer the defaults, an experiment and the overrides into blocks, each of which is one grid."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from os.path import expanduser
from pathlib import Path
from typing import Any

from msbench.config import compose, files, grammar, settings
from msbench.config.interpolation import GivenValues, Lookup, Resolver
from msbench.config.settings import Cluster, Rate
from msbench.errors import InputError, unknown
from msbench.plugins import declare
from msbench.plugins.parameters import Parameter, Sweep, Typed
from msbench.plugins.registry import Registry

CHOICES = ("problem", "data", "solver", "observer")
_BLOCK_KEYS = (*CHOICES, "seed", "stop", "rank", "margin")
_SWEEP_KEYS = (
    "blocks", "cluster", "experiment", "out", "plugins", "rates", "rerun", "save_answers", "study",
)  # fmt: skip
#: The value of a key that `~key` deletes.
_DELETED = object()


@dataclass
class Layer:
    """The keys that one source sets, flattened to `solver` and `solver.step`."""

    values: dict[str, Any]
    #: Where this source's relative paths are looked for first.
    folder: Path = field(default_factory=Path)


@dataclass
class Experiment:
    """All that a sweep was asked for. In each block, later layers override earlier ones."""

    blocks: list[list[Layer]]
    cluster: Cluster
    plugins: list[Any]
    out: Path
    study: str | None
    rates: list[Rate]
    #: Whether to measure trials again that are stored already.
    rerun: bool
    save_answers: bool
    resolver: Resolver


def read(
    arguments: Iterable[str], keywords: Mapping[str, Any], defaults: Mapping[str, Any] = {}
) -> Experiment:
    """Make an experiment of a command line, and of the keyword arguments of `msbench.run`.

    `defaults` take the place of the packaged ones.
    """
    given = parse_arguments(arguments) | {
        key: _plain(_as_plugin(value) if key == "data" else value)
        for key, value in keywords.items()
    }
    chosen = given.pop("experiment", None)
    if chosen is None and not given.keys() & {"problem", "data", "blocks"}:
        chosen = "default"
    defaults, resolver = {**compose.base(), **defaults}, Resolver()
    stacks = [_flattened([Layer(defaults), *layers]) for layers in _sources(chosen, given)]
    blocks = [[*stack[:-1], block, stack[-1]] for stack in stacks for block in _blocks(stack)]
    _apply_deletions(blocks)

    # These keys hold for the whole sweep, so they may refer only to keys that have one value.
    merged = {key: value for source in stacks[0] for key, value in source.values.items()}
    lookup = GivenValues(merged, resolver, _refuse_sweep).lookup

    def resolved(key: str, value: Any) -> Any:
        if key in ("cluster.setup", "cluster.directives") and isinstance(value, list):
            return [_shell_line(key, line, resolver, lookup) for line in value]
        return resolver.resolve(key, value, lookup)

    def switch(key: str) -> bool:
        return Parameter(key, bool, False).check(key, resolved(key, merged[key]))

    out, study = resolved("out", merged["out"]), resolved("study", merged["study"])
    if not isinstance(out, (str, Path, int, Typed)) or out == "":
        raise InputError(f"out={out!r}: should be one folder.")
    plugins = [
        _plugin(item, source.folder)
        for stack in stacks
        for source in stack
        for item in as_list(resolved("plugins", source.values.get("plugins") or []))
    ]
    plugins += [f for block in blocks for layer in block for f in _functions(_choices_of(layer))]
    cluster = {key: resolved(key, value) for key, value in _cluster_keys(stacks[0]).items()}
    cluster = {key.removeprefix("cluster."): value for key, value in cluster.items()}
    return Experiment(
        blocks=blocks,
        cluster=settings.build(settings.CLUSTERS[cluster["kind"]], "cluster.", cluster),
        plugins=plugins + _functions(study),
        out=Path(expanduser(str(out))),
        study=getattr(study, "__name__", str(study)) if study else None,
        rates=[_rate(entry) for entry in as_list(resolved("rates", merged["rates"]))],
        rerun=switch("rerun"),
        save_answers=switch("save_answers"),
        resolver=resolver,
    )


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def locate(path: Path, folder: Path) -> Path:
    """Find a relative path beside the experiment file, or else in the working folder."""
    path = Path(expanduser(path))
    return folder / path if (folder / path).exists() else path


def parse_arguments(arguments: Iterable[str]) -> dict[str, Any]:
    """Read the keys and values of a command line."""
    given: dict[str, Any] = {}
    for argument in arguments:
        if argument in ("-m", "--multirun"):
            continue
        if deletion := re.fullmatch(r"~([A-Za-z_][\w.]*)", argument):
            key, value = deletion[1], _DELETED
        elif argument.endswith(files.SUFFIXES) and not grammar.is_override(argument):
            key, value = "experiment", argument
        else:
            key, value = grammar.parse_override(argument)
        if key in given:
            raise InputError(f"{key} is given twice: {given[key]} and {value}. A sweep reads a,b.")
        given[key] = value
    return given


def is_data_itself(value: Any) -> bool:
    """Whether the value of `data` is a data set, and does not name a source of one."""
    return not (callable(value) or isinstance(value, (str, list, tuple, Mapping)))


def _as_plugin(value: Any) -> Any:
    """A data set that Python code passes as it is becomes the data source `arrays`."""
    if isinstance(value, (tuple, list)) and any(hasattr(item, "shape") for item in value):
        raise InputError("pass arrays as data=msbench_problems.Dataset(X, y).")
    if not is_data_itself(value):
        return value

    def arrays() -> Any:
        return value

    return declare.data(arrays)


def _plain(value: Any) -> Any:
    """Turn Python's and NumPy's sequences into the lists that YAML would give."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _sources(chosen: Any, given: dict[str, Any]) -> Iterator[list[Layer]]:
    """Yield the experiment's layers and the command line's.

    An override may choose among the options of a group of the user's own, beside the experiment
    file. The file is then composed once for each choice.
    """
    path = Path(expanduser(str(chosen)))
    groups = {
        key: [str(option) for option in as_list(value)]
        for key, value in given.items()
        if isinstance(value, (str, int, Sweep))
        and all(files.has_option(path, key, option) for option in as_list(value) or [""])
    }
    others = {key: value for key, value in given.items() if key not in groups}
    plugins = as_list(given.get("plugins") or [])
    for options in product(*groups.values()):
        layers = _experiment_layers(chosen, plugins, dict(zip(groups, options, strict=True)))
        yield [*layers, Layer(others)]


def _experiment_layers(chosen: Any, plugins: list[Any], options: dict[str, str]) -> list[Layer]:
    """Read the layers of a packaged experiment, a study or a file."""
    if chosen is None:
        return []
    if not str(chosen).endswith(files.SUFFIXES):
        if str(chosen) in compose.options("experiment"):
            return [Layer(compose.packaged("experiment", chosen))]
        return _study_layers(chosen, plugins)
    path = Path(expanduser(chosen))
    content = files.read(path, options)
    parent = content.pop("experiment", None)
    inherited = [Layer(compose.packaged("experiment", parent))] if parent else []
    return [*inherited, Layer(content, path.parent)]


def _study_layers(chosen: Any, plugins: list[Any]) -> list[Layer]:
    registry = Registry.load(_plugin(item, Path()) for item in [*plugins, *_functions(chosen)])
    studies = {name: registry.get("study", name).experiment for name in registry.names("study")}
    name = getattr(chosen, "__name__", str(chosen))
    if (content := studies.get(name)) is None:
        known = [*compose.options("experiment"), *filter(studies.get, studies)]
        raise InputError("\n".join([str(unknown("experiment", name, known)), *registry.failures]))
    own = (
        _experiment_layers(content, [], {})
        if isinstance(content, Path)
        else [Layer(_plain(content))]
    )
    return [*own, Layer({"study": chosen})]


def _flattened(sources: list[Layer]) -> list[Layer]:
    """Flatten each source. A key that an interpolation refers to may be one of the user's own."""
    texts = repr([_texts_in(source.values) for source in sources])
    own_keys = re.findall(r"\$\{(?:oc\.select:)?\.*(\w+)", texts)
    allowed = (*_SWEEP_KEYS, *own_keys)
    return [Layer(_flatten(source.values, allowed), source.folder) for source in sources]


def _texts_in(value: Any) -> list[str]:
    if isinstance(value, (dict, list)):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in _texts_in(item)]
    return [value] if isinstance(value, str) else []


def _flatten(values: Mapping[str, Any], other_keys: tuple[str, ...] = ()) -> dict[str, Any]:
    flat = {}
    for given, value in values.items():
        key = "stop.threads" if given == "threads" else given
        group, dot, _ = str(key).partition(".")
        if group not in (*_BLOCK_KEYS, *other_keys):
            raise unknown("key", group, (*_BLOCK_KEYS, *other_keys))
        if dot and group in ("seed", "rank", "margin", *_SWEEP_KEYS) and group != "cluster":
            raise InputError(f"unknown key '{key}': {group} has no parameters.")
        if key == "stop" and not isinstance(value, dict):
            raise InputError(f"stop={value!r}: set its keys instead, as in stop.tol=1e-8.")
        if isinstance(value, dict) and key in (*CHOICES, "stop", "cluster") and "name" not in value:
            flat.update({f"{key}.{name}": item for name, item in value.items()})
        else:
            flat[key] = value
    return flat


def _choices_of(layer: Layer) -> dict[str, Any]:
    return {k: v for k, v in layer.values.items() if k.partition(".")[0] in _BLOCK_KEYS}


def _apply_deletions(blocks: list[list[Layer]]) -> None:
    """Take each key that `~key` names out of the experiment, so that its default holds again."""
    for key in [key for key, value in blocks[0][-1].values.items() if value is _DELETED]:
        kind, _, parameter = key.partition(".")
        found = 0
        for layer in {id(layer): layer for block in blocks for layer in block[1:]}.values():
            if layer.values.pop(key, _DELETED) is not _DELETED:
                found += 1
            for entry in as_list(layer.values.get(kind)):
                if isinstance(entry, dict) and parameter != "name" and parameter in entry:
                    found += 1
                    del entry[parameter]
        if not found:
            raise InputError(f"~{key}: the experiment does not set that key.")


def _refuse_sweep(key: str, options: list[Any]) -> Any:
    if len(options) != 1:
        raise InputError(f"{key} is swept, so a key of the whole sweep cannot refer to it.")
    return options[0]


def _shell_line(key: str, line: Any, resolver: Resolver, lookup: Lookup) -> Any:
    """Resolve a line of a job script. A `${...}` that is no interpolation is the shell's own."""
    with suppress(InputError):
        return resolver.resolve(key, line, lookup)
    return line


def _blocks(sources: list[Layer]) -> list[Layer]:
    source = next((s for s in reversed(sources) if "blocks" in s.values), None)
    if source is None:
        return [Layer({})]
    blocks = source.values["blocks"]
    if not blocks or not isinstance(blocks, list) or not all(isinstance(b, dict) for b in blocks):
        raise InputError("blocks should be a list of mappings, each with its problem and data.")
    return [Layer(_flatten(block), source.folder) for block in blocks]


def _rate(entry: Any) -> Rate:
    if not isinstance(entry, dict) or not entry.keys() >= {"metric", "against"}:
        raise InputError("each of `rates` should read like {metric: time, against: data.n}.")
    return settings.build(Rate, "rates.", entry)


def _plugin(item: Any, folder: Path) -> Any:
    return item if callable(item) else locate(Path(str(item)), folder)


def _functions(value: Any) -> list[Any]:
    """Collect the plugins that Python code put where a name can stand."""
    if isinstance(value, (dict, list)):
        items = value.values() if isinstance(value, dict) else value
        return [function for item in items for function in _functions(item)]
    return [value] if callable(value) else []


def _cluster_keys(sources: list[Layer]) -> dict[str, Any]:
    """Layer the `cluster.*` keys. Choosing another kind of cluster starts from its defaults."""
    values: dict[str, Any] = {}
    for source in sources:
        given = {key: value for key, value in source.values.items() if key.startswith("cluster.")}
        chosen = source.values.get("cluster")
        if isinstance(chosen, dict):
            given |= {f"cluster.{key}": value for key, value in chosen.items()}
            chosen = given.pop("cluster.name")
        elif hasattr(chosen, "submit"):
            given["cluster.client"], chosen = chosen, "remote"
        chosen = given.get("cluster.kind") if chosen is None else chosen
        if chosen is not None and chosen != values.get("cluster.kind"):
            option = compose.packaged("cluster", chosen)
            values = {f"cluster.{key}": value for key, value in option.items()}
        values |= given
    return values
