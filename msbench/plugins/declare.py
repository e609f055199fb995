"""The decorators that turn a function into a plugin."""

import inspect
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, overload

from msbench.plugins.parameters import REQUIRED, Parameter

F = TypeVar("F", bound=Callable[..., Any])
Layout = str | Callable[[Any], str | None] | None

_MARK = "__msbench_plugin__"
_DECLARED = "__msbench_plugins__"


@dataclass(frozen=True, eq=False)
class Plugin:
    """A function with what the harness needs to know about it."""

    kind: str
    function: Callable[..., Any]
    parameters: dict[str, Parameter]
    takes_input: bool
    takes_rng: bool
    #: Solvers: the view types taken, the memory layout wanted, and a black box's parameter.
    views: tuple[type, ...] = (object,)
    layout: Layout = None
    restart: str | None = None
    #: Problems: who finds the lower bound, who runs by default, and what excludes what.
    reference: tuple[str, ...] = ()
    solvers: tuple[str, ...] = ()
    exclusive: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def summary(self) -> str:
        """The first paragraph of the docstring."""
        return " ".join(inspect.cleandoc(self.function.__doc__ or "").partition("\n\n")[0].split())

    @property
    def origin(self) -> str:
        """Where it is defined, for messages."""
        code = getattr(inspect.unwrap(self.function), "__code__", None)
        return f"{code.co_filename}:{code.co_firstlineno}" if code else self.function.__module__


def plugin_of(value: object) -> Plugin | None:
    """The plugin that a decorated function stands for."""
    is_code = inspect.isfunction(value) or inspect.isclass(value)
    return vars(value).get(_MARK) if is_code else None


def plugins_in(module: ModuleType) -> list[Plugin]:
    """The plugins that a module defines, shadowed ones too, or imports by name."""
    imported = filter(None, map(plugin_of, list(vars(module).values())))
    return list(dict.fromkeys([*vars(module).get(_DECLARED, []), *imported]))


def _declare(kind: str, function: F, **traits: Any) -> F:
    if not (inspect.isfunction(function) or inspect.isclass(function)):
        raise TypeError(
            f"@{kind} takes a plain Python function, not {function!r}. "
            "Give options by keyword, and call compiled code from inside the function."
        )
    arguments = [
        argument
        for argument in inspect.signature(function, eval_str=True).parameters.values()
        if argument.kind not in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD)
    ]
    takes_input = kind in ("solver", "problem") and bool(arguments) and _is_input(arguments[0])
    if kind == "solver":
        if not takes_input:
            raise TypeError(f"solver {function.__name__} must take the problem first")
        traits["views"] = _classes(arguments[0].annotation)
    parameters = {argument.name: Parameter.read(argument) for argument in arguments[takes_input:]}
    takes_rng = parameters.pop("rng", None) is not None
    if (restart := traits.get("restart")) and not parameters.pop(restart, None):
        raise TypeError(f"solver {function.__name__} has no parameter {restart!r} to restart on")
    if "name" in parameters:
        raise TypeError(f"{kind} {function.__name__}: the parameter name 'name' is reserved")

    plugin = Plugin(kind, function, parameters, takes_input, takes_rng, **traits)
    setattr(function, _MARK, plugin)
    if module := sys.modules.get(function.__module__):
        vars(module).setdefault(_DECLARED, []).append(plugin)
    return function


def _is_input(argument: inspect.Parameter) -> bool:
    positional = argument.kind is not argument.KEYWORD_ONLY
    return positional and argument.default is REQUIRED and argument.name != "rng"


def _classes(annotation: Any) -> tuple[type, ...]:
    if annotation in (REQUIRED, Any):
        return (object,)
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


@overload
def solver(function: F, /) -> F: ...
@overload
def solver(
    *, restart: Literal["tol", "max_iter"] | None = None, layout: Layout = None
) -> Callable[[F], F]: ...
def solver(function: Any = None, /, *, restart: str | None = None, layout: Layout = None) -> Any:
    """Register a function of a view that yields an answer at each step, or returns one.

    `restart` marks a black box, which is rerun cold with that parameter tightened. `layout`
    ("rows", "columns", or a function of the view) is how the data is handed over, off the clock.
    """
    if restart not in (None, "tol", "max_iter"):
        raise TypeError(f"restart must be 'tol' or 'max_iter', not {restart!r}")

    def decorate(function: F) -> F:
        return _declare("solver", function, restart=restart, layout=layout)

    return decorate if function is None else decorate(function)


@overload
def problem(function: F, /) -> F: ...
@overload
def problem(
    *,
    reference: str | Sequence[str] = (),
    solvers: Sequence[str] = (),
    exclusive: Sequence[str] = (),
) -> Callable[[F], F]: ...
def problem(
    function: Any = None,
    /,
    *,
    reference: str | Sequence[str] = (),
    solvers: Sequence[str] = (),
    exclusive: Sequence[str] = (),
) -> Any:
    """Register a function that turns data into an `Instance`.

    The first solver of `reference` that takes the view finds the lower bound. `solvers` run when
    the user names none. Giving one of the `exclusive` parameters sets the others to None.
    """
    traits = {
        "reference": (reference,) if isinstance(reference, str) else tuple(reference),
        "solvers": tuple(solvers),
        "exclusive": tuple(exclusive),
    }

    def decorate(function: F) -> F:
        return _declare("problem", function, **traits)

    return decorate if function is None else decorate(function)


def data(function: F, /) -> F:
    """Register a function that makes or reads what problems take as their first argument."""
    return _declare("data", function)
