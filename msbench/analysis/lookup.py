"""Find the `Ranking` that a stored trial was asked to be ranked by."""

from msbench.analysis import rankings
from msbench.errors import InputError
from msbench.model.configuration import RankingChoice
from msbench.plugins.declare import Plugin, plugins_in
from msbench.plugins.ranking import Ranking
from msbench.plugins.registry import Registry


class MissingRanking(InputError):
    """The trials are ranked by a plugin that is not loaded."""


class Rankings:
    """Makes each ranking once. Without a registry, the installed plugins are loaded on demand."""

    def __init__(self, registry: Registry | None = None) -> None:
        self._registry = registry
        self._made: dict[RankingChoice, Ranking] = {}

    def get(self, choice: RankingChoice) -> Ranking:
        if choice not in self._made:
            if choice.is_column:
                self._made[choice] = rankings.by_column(choice.name, choice.margin)
            else:
                self._made[choice] = self._plugin(choice.name).function(choice.margin)
        return self._made[choice]

    def _plugin(self, name: str) -> Plugin:
        # Looking here first spares most commands the import of every solver.
        for plugin in plugins_in(rankings):
            if plugin.name == name:
                return plugin
        self._registry = self._registry or Registry.load()
        if name not in self._registry.names("ranking"):
            # A results folder names its plugin files, but reading one must never run code.
            raise MissingRanking(
                f"the ranking '{name}' comes from a plugin that is not loaded. "
                "Name its file with --plugin, or in Python with plugins=[...]."
            )
        return self._registry.get("ranking", name)
