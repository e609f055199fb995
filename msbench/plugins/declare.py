"""The decorators that turn a function into a plugin."""

import inspect
import re
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin, overload

from msbench.errors import Unsupported
from msbench.model.guest import REQUIRES
from msbench.plugins.parameters import REQUIRED, Parameter

F = TypeVar("F", bound=Callable[..., Any])
Layout = str | Callable[..., str | None] | None
#: A black box's parameter, and a function that lists the values of it that suit a view.
BestOf = tuple[str, Callable[[Any], Collection[str]]]
#: The value of that parameter which leaves the choice to the harness.
BEST = "best"

_MARK = "__msbench_plugin__"
#: A module's plugins, and the `__spec__` that it had when they were declared.
_DECLARED, _DECLARED_UNDER = "__msbench_plugins__", "__msbench_spec__"


@dataclass(frozen=True, eq=False)
class Plugin:
    """A function with what the harness needs to know about it."""

    kind: str
    function: Callable[..., Any]
    parameters: dict[str, Parameter]
    takes_input: bool
    #: The parameters that its caller fills in, such as `rng`. They are no config keys.
    supplied: frozenset[str]
    #: Solvers: the view types taken, the memory layout wanted, a black box's parameter, and the
    #: instance's secrets that it must be told.
    views: tuple[type, ...] = (object,)
    layout: Layout = None
    restart: str | None = None
    knows: tuple[str, ...] = ()
    #: Solvers: the methods that compete, its own environment, and its source in another language.
    best_of: BestOf | None = None
    requires: str | None = None
    program: str | None = None
    #: Problems: who finds the lower bound, who runs by default, what excludes what, and the
    #: rule that ranks solvers.
    reference: tuple[str, ...] = ()
    solvers: tuple[str, ...] = ()
    exclusive: tuple[str, ...] = ()
    rank: str = "time"
    #: Studies: the experiment, unless a packaged one has the same name.
    experiment: Mapping[str, Any] | Path | None = None

    @property
    def name(self) -> str:
        """The function's name, or the class's in snake case."""
        name = self.function.__name__
        is_class = inspect.isclass(self.function)
        return re.sub(r"(?<=[a-z\d])(?=[A-Z])", "_", name).lower() if is_class else name

    def layout_for(self, view: Any, arguments: Mapping[str, Any]) -> str | None:
        """The layout that a solver wants. Raises `Unsupported` if it does not take the view."""
        if not isinstance(view, self.views):
            taken = " or ".join(cls.__name__ for cls in self.views)
            raise Unsupported(f"{self.name} takes {taken}, not {type(view).__name__}")
        if not callable(self.layout):
            return self.layout
        return self.layout(view, **{name: arguments[name] for name in self._layout_parameters})

    def takes_whole(self, path: Any) -> bool:
        """Whether a solver names the class of a path's view, and not only that of its points."""
        return any(isinstance(path, cls) and hasattr(cls, "point") for cls in self.views)

    def methods_for(self, view: Any, arguments: dict[str, Any]) -> dict[str, dict[str, Any]]:
        """Give the arguments for each method that competes. Without a choice, its name is ""."""
        if self.best_of is None or arguments[self.best_of[0]] != BEST:
            return {"": arguments}
        name, methods_that_suit = self.best_of
        if not (methods := methods_that_suit(view)):
            raise Unsupported("has no method for this problem")
        return {method: arguments | {name: method} for method in methods}

    def default_of(self, key: str) -> Any:
        """Give the default of one of its config keys."""
        return self.parameters[key].default if key in self.parameters else self.requires

    @cached_property
    def _layout_parameters(self) -> list[str]:
        """The solver's parameters that its `layout` function takes too, after the view."""
        assert callable(self.layout)
        _, *names = inspect.signature(self.layout).parameters
        return [name for name in names if name in self.parameters]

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
    imported = [plugin for value in list(vars(module).values()) if (plugin := plugin_of(value))]
    return list(dict.fromkeys([*vars(module).get(_DECLARED, []), *imported]))


def _declare(kind: str, function: F, supplied: Sequence[str] = (), **traits: Any) -> F:
    if not (inspect.isfunction(function) or inspect.isclass(function)):
        raise TypeError(
            f"@{kind} takes a plain Python function, not {function!r}. "
            "Give options by keyword, and call compiled code from inside the function."
        )
    arguments = [
        argument.replace(annotation=_evaluated(argument.annotation, function))
        for argument in inspect.signature(function).parameters.values()
        if argument.kind not in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD)
    ]
    takes_input = (
        kind in ("solver", "problem", "study", "observer")
        and bool(arguments)
        and _is_input(arguments[0])
    )
    if kind == "solver":
        if not takes_input:
            raise TypeError(f"solver {function.__name__} must take the problem first")
        traits["views"] = _classes(arguments[0].annotation)
    keys = arguments[1:] if takes_input else arguments
    parameters = {argument.name: Parameter.read(argument) for argument in keys}
    taken = frozenset(name for name in ("rng", *supplied) if parameters.pop(name, None))
    if (restart := traits.get("restart")) and not parameters.pop(restart, None):
        raise TypeError(f"solver {function.__name__} has no parameter {restart!r} to restart on")
    if (best_of := traits.get("best_of")) and not (restart and best_of[0] in parameters):
        raise TypeError(f"solver {function.__name__}: best_of needs restart= and that parameter")
    for name in ("name", REQUIRES) if kind == "solver" else ("name",):
        if name in parameters:
            raise TypeError(f"{kind} {function.__name__}: the parameter name {name!r} is reserved")

    declared = Plugin(kind, function, parameters, takes_input, taken, **traits)
    setattr(function, _MARK, declared)
    if module := sys.modules.get(function.__module__):
        namespace = vars(module)
        # `importlib.reload` keeps the namespace, but gives it a new `__spec__`.
        if _DECLARED not in namespace or namespace[_DECLARED_UNDER] is not module.__spec__:
            namespace[_DECLARED], namespace[_DECLARED_UNDER] = [], module.__spec__
        namespace[_DECLARED].append(declared)
    return function


def _evaluated(annotation: Any, function: Any) -> Any:
    """Evaluate an annotation that is text.

    If it names something that only type checkers import, the parameter is left unchecked.
    """
    if not isinstance(annotation, str):
        return annotation
    namespace = getattr(inspect.unwrap(function), "__globals__", None)
    try:
        return eval(annotation, namespace or vars(sys.modules[function.__module__]))
    except NameError:
        return REQUIRED


def _is_input(argument: inspect.Parameter) -> bool:
    positional = argument.kind is not argument.KEYWORD_ONLY
    return positional and argument.default is REQUIRED and argument.name != "rng"


def _classes(annotation: Any) -> tuple[type, ...]:
    if get_origin(annotation) is Annotated:
        return _classes(get_args(annotation)[0])
    if annotation in (REQUIRED, Any):
        return (object,)
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


@overload
def solver(function: F, /) -> F: ...
@overload
def solver(
    *,
    restart: Literal["tol", "max_iter"] | None = None,
    layout: Layout = None,
    knows: Sequence[str] = (),
    best_of: BestOf | None = None,
    requires: str | None = None,
    program: str | None = None,
) -> Callable[[F], F]: ...
def solver(
    function: Any = None,
    /,
    *,
    restart: str | None = None,
    layout: Layout = None,
    knows: Sequence[str] = (),
    best_of: BestOf | None = None,
    requires: str | None = None,
    program: str | None = None,
) -> Any:
    """Register a function of a view that yields an answer at each step, or returns one.

    `restart` marks a black box, which is rerun cold with that parameter tightened. `layout`
    ("rows", "columns", or a function of the view) is how the data is handed over, off the clock.
    `knows` names parameters that the problem fills in from its secrets, as the results record.
    `best_of` names a black box's parameter, and lists the methods for a view: where its value is
    "best", the harness finds the fastest. `requires` gives the solver an environment of its own.
    With `program`, a file in another language, the function returns that program's inputs.
    """
    if restart not in (None, "tol", "max_iter"):
        raise TypeError(f"restart must be 'tol' or 'max_iter', not {restart!r}")
    traits = {"restart": restart, "layout": layout, "knows": tuple(knows), "best_of": best_of}

    def decorate(function: F) -> F:
        return _declare("solver", function, knows, requires=requires, program=program, **traits)

    return decorate if function is None else decorate(function)


@overload
def problem(function: F, /) -> F: ...
@overload
def problem(
    *,
    reference: str | Sequence[str] = (),
    solvers: Sequence[str] = (),
    exclusive: Sequence[str] = (),
    rank: str = "time",
) -> Callable[[F], F]: ...
def problem(
    function: Any = None,
    /,
    *,
    reference: str | Sequence[str] = (),
    solvers: Sequence[str] = (),
    exclusive: Sequence[str] = (),
    rank: str = "time",
) -> Any:
    """Register a function that turns data into an `Instance`.

    The solvers of `reference` try in turn for a tight lower bound. `solvers` run when the user
    names none. Giving one of the `exclusive` parameters sets the others to None.
    `rank` names a ranking, such as "time", or a column in which less is better.
    """
    traits = {
        "reference": (reference,) if isinstance(reference, str) else tuple(reference),
        "solvers": tuple(solvers),
        "exclusive": tuple(exclusive),
        "rank": rank,
    }

    def decorate(function: F) -> F:
        return _declare("problem", function, **traits)

    return decorate if function is None else decorate(function)


def data(function: F, /) -> F:
    """Register a function that makes or reads what problems take as their first argument."""
    return _declare("data", function)


@overload
def study(function: F, /) -> F: ...
@overload
def study(*, experiment: Mapping[str, Any] | str | Path) -> Callable[[F], F]: ...
def study(function: Any = None, /, *, experiment: Any = None) -> Any:
    """Register a function that takes a sweep's `Results` and yields `Claim`s.

    `experiment=NAME` runs `experiment`, which is a mapping or a YAML file beside the function's
    own, and checks the claims. An experiment file can also ask for them, with `study: NAME`.
    """

    def decorate(function: F) -> F:
        is_file = isinstance(experiment, (str, Path))
        found = Path(inspect.getfile(function)).parent / experiment if is_file else experiment
        return _declare("study", function, experiment=found)

    return decorate if function is None else decorate(function)


def observer(cls: F, /) -> F:
    """Register a class that watches every step of a trial, off the clock.

    It is made from the `Instance`. `see(answer)` gets each `Answer`, and the result of
    `metrics()` joins the trial's row. An optional `finish(view)` gets the solver's own view back.
    """
    return _declare("observer", cls)


def ranking(cls: F, /) -> F:
    """Register a subclass of `Ranking`, which `rank=NAME` then chooses."""
    return _declare("ranking", cls, supplied=["margin"])


def plugin(kind: str, supplied: Sequence[str] = ()) -> Callable[[F], F]:
    """Make the decorator for a new kind of plugin, which others take through `choice`.

    It takes a function or a class. The caller fills in the `supplied` parameters.
    """
    return lambda function: _declare(kind, function, supplied)
