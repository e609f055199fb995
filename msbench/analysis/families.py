"""Find the trials that are alike in all but one parameter, for slopes and scaling plots."""

from collections.abc import Hashable
from functools import lru_cache

from msbench.analysis.names import signature
from msbench.model.configuration import Configuration


@lru_cache(maxsize=4096)
def family_of(configuration: Configuration, varied: str, with_solver: bool) -> Hashable:
    """Give a key that is equal for configurations that differ only in the config key `varied`.

    Budgets and the ranking are no part of it, and nor is the solver unless `with_solver`.
    """
    choices = configuration.choices
    if not with_solver:
        del choices["solver"]
    protocol = configuration.protocol
    settings = [(key, value) for key, value in protocol.settings.items() if key != varied]
    return *(signature(choice, varied) for choice in choices.values()), *settings, protocol.harness
