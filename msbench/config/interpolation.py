"""Resolve OmegaConf's `${...}` and `???`, last of all and for each point of a sweep.

OmegaConf reads the text, and calls the resolvers. What a key stands for is asked of a `Lookup`,
since only the planner knows the values at a point.
"""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from hydra.core.utils import setup_globals
from omegaconf import OmegaConf, grammar_parser
from omegaconf.errors import OmegaConfBaseException
from omegaconf.grammar_visitor import GrammarVisitor

from msbench.config import grammar
from msbench.errors import InputError
from msbench.plugins.parameters import Sweep, Typed, without_texts

MISSING = "???"
#: Gives the value of a key, such as `data.n`.
Lookup = Callable[[str], Any]


class UnknownKey(InputError):
    """An interpolation names a key that has no value."""


def is_deferred(value: Any) -> bool:
    """Whether a value has an interpolation or a `???` anywhere in it."""
    if isinstance(value, str):
        return "${" in value or value == MISSING
    if isinstance(value, dict):
        return any(map(is_deferred, value.values()))
    return isinstance(value, list) and any(map(is_deferred, value))


def escaped(value: Any) -> Any:
    """Spell a value so that resolving it gives it back."""
    return map_leaves(value, lambda leaf: grammar.escape(leaf) if isinstance(leaf, str) else leaf)


def map_leaves(value: Any, change: Callable[[Any], Any]) -> Any:
    """Apply a function to all that some nested lists and mappings hold."""
    if isinstance(value, dict):
        return {key: map_leaves(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return type(value)(map_leaves(item, change) for item in value)
    return change(value)


class Resolver:
    """Resolves the values of one experiment, in which `${now:...}` is always the same moment."""

    def __init__(self) -> None:
        self._results: dict[str, Any] = {}

    def resolve(self, key: str, value: Any, lookup: Lookup) -> Any:
        """Resolve the value of a key. Relative references start from the key's own group."""

        def absolute(reference: str) -> Any:
            group, dot, _ = key.partition(".")
            name = re.sub(r"\[(\w+)\]", r".\1", reference).lstrip(".")
            is_sibling = dot and reference.startswith(".") and not reference.startswith("..")
            return lookup(f"{group}.{name}" if is_sibling else name)

        def call(name: str, args: tuple[Any, ...], args_str: tuple[str, ...]) -> Any:
            if name == "data_in":
                return _data_in(*map(without_texts, args))
            return _select(absolute, *args) if name == "oc.select" else self._call(name, args)

        def resolve_leaf(leaf: Any) -> Any:
            if not is_deferred(leaf):
                return leaf
            if leaf == MISSING:
                raise InputError(f"{key} is marked {MISSING}, so it must be given: {key}=...")
            visitor = GrammarVisitor(lambda reference, _: absolute(reference), call, memo=None)
            try:
                return visitor.visit(grammar_parser.parse(leaf))
            except (OmegaConfBaseException, UnknownKey) as error:
                kind = UnknownKey if isinstance(error, UnknownKey) else InputError
                raise kind(f"cannot resolve {key}={leaf}: {str(error).splitlines()[0]}") from None

        return map_leaves(value, resolve_leaf)

    def _call(self, name: str, arguments: tuple[Any, ...]) -> Any:
        """Call one of OmegaConf's or Hydra's resolvers, or one that the user has registered."""
        known = repr((name, arguments))
        if known not in self._results:
            if not OmegaConf.has_resolver("now"):
                setup_globals()
            values = {f"a{k}": escaped(without_texts(value)) for k, value in enumerate(arguments)}
            text = "${" + name + ":" + ",".join("${" + alias + "}" for alias in values) + "}"
            config: Any = OmegaConf.to_container(
                OmegaConf.create(values | {"result": text}), resolve=True
            )
            self._results[known] = config["result"]
        return self._results[known]


class GivenValues:
    """Looks keys up among the values as they were given, without asking any plugin."""

    def __init__(
        self, values: Mapping[str, Any], resolver: Resolver, choose: Callable[[str, list[Any]], Any]
    ) -> None:
        """`choose` is asked for the one value of a key that is swept."""
        self._values, self._resolver, self._choose = values, resolver, choose
        self._open: set[str] = set()

    def lookup(self, key: str, others: Lookup | None = None) -> Any:
        """Give a key's value. `others` looks up the keys that this value refers to in turn."""
        head, path = key, list[str]()
        while head not in self._values and "." in head:
            head, _, last = head.rpartition(".")
            path.insert(0, last)
        if head not in self._values:
            raise UnknownKey(f"{key} has no value")
        if key in self._open:
            raise InputError(f"the interpolations of {key} go round in a circle.")
        value = grammar.evaluate(head, self._values[head])
        if isinstance(value, Sweep):
            value = self._choose(head, value)
        if isinstance(value, dict) and not path:
            value = value.get("name", value)
        self._open.add(key)
        try:
            if isinstance(value, str) and path:  # It may refer to the list or the mapping.
                value = self._resolver.resolve(head, value, others or self.lookup)
                return descend(value, path, key)
            return self._resolver.resolve(key, descend(value, path, key), others or self.lookup)
        finally:
            self._open.discard(key)


def descend(value: Any, path: list[str], key: str) -> Any:
    """Follow the rest of a key's path into the lists and mappings of a value."""
    for step in path:
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, (list, tuple)) and step.isdigit() and int(step) < len(value):
            value = value[int(step)]
        elif step != "name" or not isinstance(value, (str, Typed)):
            raise UnknownKey(f"{key} has no value")
    return value


def _data_in(folder: Any, source: str = "file") -> list[dict[str, str]]:
    """Name a data source for each file in a folder, but for hidden ones and a README."""
    if folder is None:
        return []
    try:
        paths = sorted(Path(str(folder)).expanduser().iterdir())
    except OSError as error:
        raise InputError(f"cannot list the folder {folder}: {error.strerror}.") from None
    kept = [p for p in paths if p.is_file() and not p.name.upper().startswith((".", "README"))]
    if not kept:
        raise InputError(f"the folder {folder} has no data files.")
    return [{"name": source, "path": escaped(str(path))} for path in kept]


def _select(lookup: Lookup, key: str, default: Any = None) -> Any:
    """Do what OmegaConf's resolver `oc.select` does."""
    try:
        return lookup(key)
    except UnknownKey:
        return default
