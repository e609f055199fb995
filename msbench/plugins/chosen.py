"""Parameters that name another plugin, such as a penalty or an inner solver."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from msbench.plugins.contract import (
    TIGHT_SETTINGS,
    Answer,
    Metered,
    arranged,
    steps_of,
    within_budget,
)
from msbench.plugins.declare import Plugin, plugin_of


@dataclass(frozen=True)
class Chosen:
    """A plugin with its parameters filled in."""

    plugin: Plugin
    arguments: dict[str, Any] = field(default_factory=dict)

    def __call__(self, *inputs: Any, **supplied: Any) -> Any:
        """Call it, with those of the `supplied` keywords that it takes."""
        taken = {name: value for name, value in supplied.items() if name in self.plugin.supplied}
        return self.plugin.function(*inputs, **self.arguments, **taken)

    def answers(self, view: Any, rng: Any, **secrets: Any) -> Iterator[Answer]:
        """Run a solver of any style on a view. A black box runs once: its first method, tightly."""
        plugin = self.plugin
        arguments, *_ = plugin.methods_for(view, self.arguments).values()
        handed = arranged(view, plugin.layout_for(view, arguments))
        setting = {plugin.restart: TIGHT_SETTINGS[plugin.restart]} if plugin.restart else {}
        run = Chosen(plugin, arguments | setting)
        steps = steps_of(lambda: run(handed, rng=rng, **secrets))
        return within_budget(steps) if isinstance(view, Metered) else map(Answer.of, steps)


def choice(default: Callable[..., Any], **defaults: Any) -> Chosen:
    """Make the default of a parameter that takes the name of any plugin of `default`'s kind.

    The chosen plugin's parameters become keys of the plugin that chose it, and its source is part
    of the caller's identity. `defaults` replace those of `default`'s own parameters.
    """
    plugin = plugin_of(default)
    if plugin is None:
        raise TypeError(f"choice() takes a plugin, not {default!r}")
    return Chosen(plugin, defaults)
