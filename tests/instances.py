"""Build the problems of `reference.py` directly, without a sweep."""

from msbench import choice
from msbench.plugins.registry import Registry
from msbench_problems import Dataset
from reference import PROBLEMS


def build(name, X, y, **more):
    registry, parameters = Registry.load(), PROBLEMS[name] | more
    if "penalty" in parameters:
        penalty = registry.get("penalty", parameters["penalty"])
        own = {key: parameters.pop(key) for key in penalty.parameters.keys() & parameters.keys()}
        parameters["penalty"] = choice(penalty.function, **own)
    return registry.get("problem", parameters.pop("name")).function(Dataset(X, y), **parameters)
