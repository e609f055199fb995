"""Layer the defaults, an experiment and the overrides into blocks, each of which is one grid."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from os.path import expanduser
from pathlib import Path
from typing import Any

from msbench.config import compose, grammar, settings
from msbench.config.settings import Cluster, Rate
from msbench.errors import InputError, unknown
from msbench.plugins import declare
from msbench.plugins.parameters import Parameter
from msbench.plugins.registry import Registry

CHOICES = ("problem", "data", "solver", "observer")
_BLOCK_KEYS = (*CHOICES, "seed", "stop", "rank", "margin")
_SWEEP_KEYS = ("blocks", "cluster", "experiment", "out", "plugins", "rates", "rerun", "study")


@dataclass
class Layer:
    """The block keys that one source sets, flattened to `solver` and `solver.step`."""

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


def read(arguments: Iterable[str], keywords: Mapping[str, Any]) -> Experiment:
    """Make an experiment of a command line, and of the keyword arguments of `msbench.run`."""
    given = parse_arguments(arguments) | {
        key: _plain(_as_plugin(value) if key == "data" else value)
        for key, value in keywords.items()
    }
    chosen = given.pop("experiment", None)
    if chosen is None and not given.keys() & {"problem", "data", "blocks"}:
        chosen = "default"
    defaults = compose.base()
    sources = [
        Layer(defaults),
        *_experiment_layers(chosen, as_list(given.get("plugins") or [])),
        Layer(given),
    ]
    sources = [Layer(_flatten(source.values, _SWEEP_KEYS), source.folder) for source in sources]

    shared = [_block_part(source) for source in sources]
    blocks = [[*shared[:-1], block, shared[-1]] for block in _blocks(sources)]
    plugins = [
        _plugin(item, source.folder)
        for source in sources
        for item in as_list(source.values.get("plugins") or [])
    ]
    live = [f for block in blocks for layer in block for f in _functions(layer.values)]
    last = {key: value for source in sources for key, value in source.values.items()}
    out, study = last["out"], last["study"]
    if not isinstance(out, (str, Path, int)) or out == "":
        raise InputError(f"out={out!r}: should be one folder.")
    plugins += live + _functions(study)
    return Experiment(
        blocks=blocks,
        cluster=_cluster(sources),
        plugins=plugins,
        out=Path(expanduser(str(out))),
        study=getattr(study, "__name__", str(study)) if study else None,
        rates=[_rate(entry) for entry in as_list(last["rates"])],
        rerun=Parameter("rerun", bool, False).check("rerun", last["rerun"]),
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
        is_file = argument.endswith((".yaml", ".yml")) and not grammar.is_override(argument)
        key, value = ("experiment", argument) if is_file else grammar.parse_override(argument)
        if key in given:
            raise InputError(f"{key} is given twice: {given[key]} and {value}. A sweep reads a,b.")
        given[key] = value
    return given


def _as_plugin(value: Any) -> Any:
    """A data set that Python code passes as it is becomes the data source `arrays`."""
    if isinstance(value, (tuple, list)) and any(hasattr(item, "shape") for item in value):
        raise InputError("pass arrays as data=msbench_problems.Dataset(X, y).")
    if callable(value) or isinstance(value, (str, list, tuple, Mapping)):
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


def _experiment_layers(chosen: Any, plugins: list[Any]) -> list[Layer]:
    """Read the layers of a packaged experiment, a study or a file."""
    if chosen is None:
        return []
    if not str(chosen).endswith((".yaml", ".yml")):
        if str(chosen) in compose.options("experiment"):
            return [Layer(compose.packaged("experiment", chosen))]
        return _study_layers(chosen, plugins)
    path = Path(expanduser(chosen))
    content = compose.experiment_file(path)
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
    own = _experiment_layers(content, []) if isinstance(content, Path) else [Layer(_plain(content))]
    return [*own, Layer({"study": chosen})]


def _flatten(values: Mapping[str, Any], other_keys: tuple[str, ...] = ()) -> dict[str, Any]:
    flat = {}
    for given, value in values.items():
        key = "stop.threads" if given == "threads" else given
        group, dot, _ = str(key).partition(".")
        if group not in (*_BLOCK_KEYS, *other_keys):
            raise unknown("key", group, (*_BLOCK_KEYS, *other_keys))
        if dot and group not in (*CHOICES, "stop", "cluster"):
            raise InputError(f"unknown key '{key}': {group} has no parameters.")
        if key == "stop" and not isinstance(value, dict):
            raise InputError(f"stop={value!r}: set its keys instead, as in stop.tol=1e-8.")
        if isinstance(value, dict) and key in (*CHOICES, "stop", "cluster") and "name" not in value:
            flat.update({f"{key}.{name}": item for name, item in value.items()})
        else:
            flat[key] = value
    return flat


def _block_part(source: Layer) -> Layer:
    kept = {k: v for k, v in source.values.items() if k.partition(".")[0] in _BLOCK_KEYS}
    return Layer(kept, source.folder)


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


def _cluster(sources: list[Layer]) -> Cluster:
    values: dict[str, Any] = {}
    for source in sources:
        given = {
            k.removeprefix("cluster."): v for k, v in source.values.items() if k[:8] == "cluster."
        }
        chosen = source.values.get("cluster")
        if isinstance(chosen, dict):
            given |= chosen
            chosen = given.pop("name")
        elif hasattr(chosen, "submit"):
            given["client"], chosen = chosen, "remote"
        chosen = given.get("kind") if chosen is None else chosen
        if chosen is not None:
            option = compose.packaged("cluster", chosen)
            values = values if option["kind"] == values.get("kind") else option
        values |= given
    return settings.build(settings.CLUSTERS[values["kind"]], "cluster.", values)
