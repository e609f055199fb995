"""Read a user's experiment file, with Hydra's defaults list. Interpolations are left for later."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from msbench.config import compose, grammar
from msbench.config.interpolation import UnknownKey, descend
from msbench.errors import InputError
from msbench.plugins.parameters import Typed

SUFFIXES = (".yaml", ".yml")
_REFERENCE = re.compile(r"\$\{([\w.\[\]]+)\}")
_ERRORS = (HydraException, OmegaConfBaseException, yaml.YAMLError, OSError, UnicodeError)


def read(path: Path, options: Mapping[str, str]) -> dict[str, Any]:
    """Read a file. Its defaults list can name files beside it, and the packaged groups.

    `options` replaces the option that the list takes from some of the file's own groups.
    """
    if not path.is_file():
        raise InputError(f"the experiment file {path} does not exist.")
    try:
        content = _load(path)
        if not isinstance(content, dict) or not content:
            raise InputError(f"{path} holds no keys. It should read like `problem: lasso`.")
        files = list(_files_under(path, path.parent, options))
        if "defaults" in content:
            content = _composed(files, options)
        typed = dict(found for file in files for found in _typed_values(_load(file), _texts(file)))
    except _ERRORS as error:
        cause = str(error).split("Config search path")[0]
        raise InputError(f"cannot read {path}: {cause}") from None
    return _with_texts(_with_copies(content, content, ()), typed)


def has_option(path: Path, group: str, option: Any) -> bool:
    """Whether a file's defaults list has a group beside the file, with an option of this name."""
    if not path.is_file() or _find(path.parent / group, str(option)) is None:
        return False
    with suppress(*_ERRORS):
        return any(name == group for name, _ in _defaults(path))
    return False


def _load(path: Path) -> Any:
    return OmegaConf.to_container(OmegaConf.load(path))


def _texts(path: Path) -> Any:
    """Load a file with every value as the text that was typed."""
    return yaml.load(path.read_bytes(), yaml.BaseLoader)


def _find(folder: Path, name: str) -> Path | None:
    candidates = (folder / f"{name}{suffix}" for suffix in ("", *SUFFIXES))
    return next((path for path in candidates if path.suffix in SUFFIXES and path.is_file()), None)


def _defaults(path: Path) -> Iterator[tuple[str, Any]]:
    """Yield the group and the option of each entry of a defaults list. A file has no group."""
    content = _load(path)
    entries = content.get("defaults") if isinstance(content, dict) else None
    for entry in entries if isinstance(entries, list) else ():
        for group, option in entry.items() if isinstance(entry, dict) else [("", entry)]:
            yield str(group).rpartition(" ")[2].partition("@")[0], option


def _files_under(
    path: Path, root: Path, options: Mapping[str, str], depth: int = 0
) -> Iterator[Path]:
    """Yield a file, and those of the user's own that its defaults list leads to."""
    yield path
    for group, option in _defaults(path) if depth < 10 else ():  # Hydra reports a circle.
        name = f"{group}/{options.get(group, option)}" if group else str(option).partition("@")[0]
        folder = root if name.startswith("/") else path.parent
        if found := _find(folder, name.lstrip("/")):
            yield from _files_under(found, root, options, depth + 1)


def _composed(files: list[Path], options: Mapping[str, str]) -> dict[str, Any]:
    """Have Hydra compose the first file. It reads only .yaml, so it gets copies of any .yml."""
    folder = files[0].parent
    with tempfile.TemporaryDirectory() as copies:
        for file in files:
            if (file.suffix == ".yml" or file is files[0]) and ".." not in file.relative_to(
                folder
            ).parts:
                copy = Path(copies, file.relative_to(folder)).with_suffix(".yaml")
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
        places = [f"file://{folder.resolve()}", "pkg://msbench_conf"]
        overrides = [f"{group}={grammar.format_value(option)}" for group, option in options.items()]
        overrides.append(f"hydra.searchpath={grammar.format_value(places)}")
        return compose.composed(Path(copies), f"{files[0].stem}.yaml", overrides)


def _typed_values(value: Any, text: Any, key: str = "") -> Iterator[tuple[tuple[str, str], str]]:
    """Find the values that YAML reads as something else than was typed, such as 010 or `no`."""
    if isinstance(value, dict) and isinstance(text, dict):
        for name in value.keys() & text.keys():
            yield from _typed_values(value[name], text[name], name.rpartition(".")[2])
    elif isinstance(value, list) and isinstance(text, list):
        for item, item_text in zip(value, text, strict=False):
            yield from _typed_values(item, item_text, key)
    elif isinstance(value, (int, float)) and str(value) != text:
        yield (key, repr(value)), text


def _with_texts(value: Any, typed: Mapping[tuple[str, str], str], key: str = "") -> Any:
    if isinstance(value, dict):
        return {k: _with_texts(item, typed, str(k).rpartition(".")[2]) for k, item in value.items()}
    if isinstance(value, list):
        return [_with_texts(item, typed, key) for item in value]
    text = typed.get((key, repr(value)))
    return value if text is None else Typed(value, text)


def _with_copies(value: Any, content: dict[str, Any], place: tuple[str, ...]) -> Any:
    """Fill in the references that copy a part of the file, instead of reading a point's value.

    Those lead to a mapping, into the `blocks`, or from a block's key to the same key at the top.
    """
    if isinstance(value, dict):
        return {k: _with_copies(item, content, (*place, str(k))) for k, item in value.items()}
    if isinstance(value, list):
        return [_with_copies(item, content, (*place, str(k))) for k, item in enumerate(value)]
    if isinstance(value, str) and (reference := _REFERENCE.fullmatch(value)):
        path = re.findall(r"\w+", reference[1])
        is_own_key = place[0] == "blocks" and ".".join(place[2:]) == ".".join(path)
        with suppress(UnknownKey):
            target = descend(content, path, value)
            if isinstance(target, dict) or path[0] == "blocks" or is_own_key:
                return target
    return value
