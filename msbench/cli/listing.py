"""`msbench list`."""

import json
import re
from collections.abc import Iterator
from typing import Literal, get_args, get_origin

from rich.table import Column, Table
from rich.text import Text

from msbench.cli import terminal
from msbench.config import compose, grammar
from msbench.config.experiment import as_list
from msbench.errors import InputError, unknown
from msbench.plugins.chosen import Chosen
from msbench.plugins.parameters import REQUIRED, Parameter
from msbench.plugins.registry import Registry


def show(arguments: list[str]) -> None:
    overrides = dict(grammar.parse_override(a) for a in arguments if grammar.is_override(a))
    if overrides.keys() - {"plugins"}:
        raise InputError("msbench list takes a kind, and plugins=[FILE.py].")
    registry = Registry.load(map(str, as_list(overrides.get("plugins", []))))
    for failure in registry.failures:
        terminal.say(f"warning: {failure}", "yellow", stderr=True)

    kinds = [*registry.kinds(), "experiment"]
    asked = [
        re.sub("ies$", "y", a).removesuffix("s") for a in arguments if not grammar.is_override(a)
    ]
    if strangers := set(asked) - set(kinds):
        raise unknown("kind", min(strangers), kinds)
    for kind in asked or kinds:
        table = Table(Column(no_wrap=True), Column(), box=None, show_header=False)
        for name, description in _entries(kind, registry):
            table.add_row(Text(name, "bold cyan"), description)
        terminal.say(f"\n{kind}", "bold")
        terminal.console().print(table)


def _entries(kind: str, registry: Registry) -> Iterator[tuple[str, Text]]:
    if kind == "experiment":
        yield from ((name, Text(summary)) for name, summary in compose.options(kind).items())
    for name in registry.names(kind):
        plugin = registry.get(kind, name)
        parameters = "  ".join(map(_setting, plugin.parameters.values()))
        if plugin.requires:
            parameters += f"  requires={plugin.requires!r}"
        lines = [Text(plugin.summary), Text(parameters, "dim")]
        yield name, Text("\n").join(line for line in lines if line)


def _setting(parameter: Parameter) -> str:
    default = parameter.default
    if default is REQUIRED:
        return f"{parameter.name}=(required)"
    if isinstance(default, Chosen):
        return f"{parameter.name}={default.plugin.name} (or any {default.plugin.kind})"
    is_choice = get_origin(parameter.annotation) is Literal
    others = [str(o) for o in get_args(parameter.annotation) if is_choice and o != default]
    text = default if isinstance(default, str) else json.dumps(default, default=str)
    return f"{parameter.name}={text}" + (f" (or {', '.join(others)})" if others else "")
