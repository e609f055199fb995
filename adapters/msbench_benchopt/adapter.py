"""Run benchopt's solver files as they are (Moreau and others, 2022)."""

import inspect
import sys
from collections.abc import Callable, Iterator
from itertools import count
from types import ModuleType
from typing import Any, Literal

import numpy as np

from msbench import Sweep, Unsupported, plugin, solver
from msbench_problems import Composite
from msbench_problems.concave import MCP
from msbench_problems.losses import Hinge, Logistic, Squared
from msbench_problems.penalties import L1, L2
from msbench_solvers.peers import wrapping

_RESTARTS: dict[str, Literal["tol", "max_iter"] | None] = {
    "iteration": "max_iter",
    "callback": "max_iter",
    "tolerance": "tol",
    "run_once": None,
}
_Layout = Literal["usual", "rows", "columns"]
_RESERVED = ("name", "rng", "problem", "tol", "max_iter", "layout", "requires")


@plugin("adapter", supplied=["module", "taken"])
def benchopt(module: ModuleType, taken: list[str]) -> Iterator[Callable[..., Any]]:
    """The solver in a file that defines benchopt's class `Solver`."""
    cls: Any = getattr(module, "Solver", None)
    base = getattr(sys.modules.get("benchopt"), "BaseSolver", None)
    if base is None or base not in getattr(cls, "__mro__", ()):
        return
    criterion = getattr(cls, "stopping_criterion", None)
    older = getattr(cls, "stopping_strategy", None) or getattr(cls, "stop_strategy", None)
    strategy = getattr(criterion, "strategy", None) or cls.sampling_strategy or older or "iteration"
    restart = _RESTARTS[strategy]
    keys = {_identifier(key): key for key in cls.parameters}

    def run(problem: Composite, layout: str, **given: Any) -> Any:
        setting = given.pop(restart) if restart else 1
        return _solve(cls, strategy, problem, {keys[k]: v for k, v in given.items()}, setting)

    defaults = {name: Sweep(cls.parameters[key]) for name, key in keys.items()}
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    arguments = [inspect.Parameter("problem", kind, annotation=Composite)]
    arguments += [inspect.Parameter(name, kind, default=grid) for name, grid in defaults.items()]
    arguments += [inspect.Parameter("layout", kind, default="usual", annotation=_Layout)]
    arguments += [inspect.Parameter(restart, kind, default=1)] if restart else []
    vars(run)["__signature__"] = inspect.Signature(arguments)
    run.__name__ = f"benchopt_{cls.name}" if cls.name in taken else cls.name
    run.__doc__ = f"A benchopt solver, with the {strategy} strategy."
    yield solver(restart=restart, layout=_layout)(run)


def _identifier(key: str) -> str:
    """Turn a key of benchopt's `parameters` into a parameter name that msbench does not reserve."""
    name = "_".join(part.strip() for part in key.split(","))
    return f"{name}_" if name in _RESERVED else name


def _layout(problem: Composite, layout: _Layout) -> str:
    usual = "columns" if problem.penalty.concave else "rows"
    return f"{usual if layout == 'usual' else layout} features"


_WARMED_UP: set[tuple[type, str]] = set()


def _solve(cls: Any, strategy: str, problem: Composite, given: dict[str, Any], setting: Any) -> Any:
    """Run the benchopt solver once. `setting` is its number of iterations or its tolerance."""
    context = getattr(sys.modules[cls.__module__], "import_ctx", None)
    if context and context.failed_import:
        raise Unsupported(
            f"{context.import_error[1]}. Its file requires {getattr(cls, 'requirements', [])}."
        )
    parameters: dict[str, Any] = {}
    for key, value in given.items():  # "a, b" names parameters that vary together.
        names = [name.strip() for name in key.split(",")]
        parameters |= dict(zip(names, value if len(names) > 1 else [value], strict=True))
    instance = cls.get_instance(**parameters)

    objective = _objective(problem, set(inspect.signature(instance.set_objective).parameters))
    skip, reason = instance.skip(**objective)
    if skip:
        raise Unsupported(reason)
    instance.set_objective(**objective)
    # The first call is the harness's warm-up, which is off the clock.
    if (kind := (cls, repr(parameters))) not in _WARMED_UP:
        _WARMED_UP.add(kind)
        instance.warm_up()
        instance.set_objective(**objective)
    calls = count()
    stop = (lambda *_: next(calls) < setting) if strategy == "callback" else setting
    instance.pre_run_hook(stop)
    instance.run(stop)
    result = instance.get_result()
    return np.asarray(result["beta"] if isinstance(result, dict) else result)


def _objective(problem: Composite, wanted: set[str]) -> dict[str, Any]:
    """The arguments of `set_objective`, whose names say which benchmark the file is from."""
    problem.require_one_target()
    wrapping.require_equal_weights(problem)
    match problem.loss, problem.penalty:
        case Squared(), L1():
            extra = {"lmbd": problem.lam, "fit_intercept": problem.intercept}
        case Logistic(), L1() | L2():
            extra = {"lmbd": problem.lam}
        case Hinge(C=C), L2():
            extra = {"C": C / problem.lam}
        case Squared(), MCP(gamma=gamma):
            extra = {"lmbd": problem.lam / len(problem.y), "gamma": gamma}  # Its loss is a mean.
        case _:
            raise wrapping.no_estimator(problem)
    if wanted != {"X", "y", *extra}:
        raise Unsupported(f"its set_objective takes {sorted(wanted)}, which is another benchmark's")
    if "fit_intercept" not in extra:
        wrapping.refuse_intercept(problem)
    return {"X": problem.features, "y": problem.y} | extra
