"""What passes between the harness, a problem and a solver."""

import copy
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from msbench.errors import BudgetSpent

#: The setting of a black box that is run once, as a reference or inside another solver.
TIGHT_SETTINGS: dict[str, float] = {"tol": 1e-12, "max_iter": 100_000}


@runtime_checkable
class Arrangeable(Protocol):
    """A view that can be handed over in the memory layout that a solver declares."""

    def arranged(self, layout: str | None) -> Any: ...


@runtime_checkable
class Metered(Protocol):
    """A view that counts the queries to it, and raises `BudgetSpent` after the last."""

    def meter(self) -> dict[str, float]: ...


@runtime_checkable
class HasDecoy(Protocol):
    """A view that can make another like it, with another answer, for a solver's warm-up.

    It is asked of a private copy, whose arrays it may overwrite.
    """

    def decoy(self) -> Any: ...


@runtime_checkable
class Describable(Protocol):
    """Data that can say what it holds, for the user to check after a file was read."""

    def describe(self) -> str: ...


def arranged(view: Any, layout: str | None) -> Any:
    """Give a view in this layout, if it has layouts at all."""
    return view.arranged(layout) if isinstance(view, Arrangeable) else view


@dataclass(slots=True)
class Answer:
    """A solver's point `w`, and optionally a dual point, which the scorer checks."""

    w: Any
    dual: Any = None

    @classmethod
    def of(cls, value: Any) -> Self:
        """Wrap whatever a solver yielded or returned."""
        return value if isinstance(value, cls) else cls(value)


def computed(value: Any) -> Any:
    """Turn whatever NumPy can read as an array into one. Scoring refuses anything else.

    An answer that is computed only when it is read, as JAX's arrays are, is read on the clock.
    """
    if type(value) is np.ndarray:
        return value
    if isinstance(value, Answer):
        return Answer(computed(value.w), computed(value.dual))
    return np.asarray(value) if isinstance(value, list) or hasattr(value, "__array__") else value


def steps_of(solve: Callable[[], Any]) -> Generator[Any, None, None]:
    """Yield the answers of a generator function, or the one answer of a plain function."""
    result = solve()
    if isinstance(result, Generator):
        result = yield from result
    if result is not None:
        yield result


def within_budget(steps: Generator[Any, None, None]) -> Generator[Answer, None, None]:
    """Yield the answers until a metered view's budget is spent.

    Each is a copy, since the step that the budget cuts short may already have changed the array.
    """
    with suppress(BudgetSpent), closing(steps):
        for answer in map(Answer.of, steps):
            yield Answer(copy.copy(answer.w), answer.dual)


class Scorer(ABC):
    """The hidden side of a problem. It alone holds the optimum, the truth and the test set."""

    #: The shape of an answer.
    shape: tuple[int, ...]

    @abstractmethod
    def objective(self, w: Any) -> float:
        """The value that solvers minimise."""

    def error(self, w: Any) -> float:
        """What `stop.tol` applies to. NaN, the default, lets every solver run to its budget."""
        return math.nan

    def metrics(self, w: Any) -> dict[str, float]:
        """The problem's own columns in the results."""
        return {}


@dataclass(frozen=True)
class Bracket:
    """Where an optimum lies: above a proven bound, and below an objective that was reached."""

    lower: float = -math.inf
    upper: float = math.inf

    def narrowed(self, other: "Bracket") -> "Bracket":
        """What the two say together. An end of `other` that is NaN says nothing."""
        return Bracket(max(self.lower, other.lower), min(self.upper, other.upper))


class ConvexScorer(Scorer):
    """A scorer with certificates, from which the harness derives `error`."""

    @abstractmethod
    def lower_bound(self, answer: Answer) -> float:
        """A proven bound on the optimum, from the answer's dual point or one made from its `w`."""

    @abstractmethod
    def null_objective(self) -> float:
        """The objective with every penalised coordinate at zero and the others fitted."""

    def feasible(self, w: Any) -> bool:
        """Whether w meets the constraints. If not, its error is infinite."""
        return True

    def rounding(self) -> float:
        """What cancellation can add to the rounding error of an objective value."""
        return 0.0

    def negligible(self) -> float:
        """The size below which an objective cannot be told from zero."""
        return 16 * sys.float_info.epsilon * abs(self.null_objective()) + self.rounding()

    def refine(self, answer: Answer) -> Bracket:
        """What a search near this answer finds, which may cost far more than `lower_bound`.

        The harness asks only where `lower_bound` has failed to certify its best answers.
        """
        return Bracket()


class PathScorer(Scorer):
    """Scores an answer with a row for each point of a path. The worst point's `error` counts.

    The path's view also stands for its last point. Its method `point(index, start)` gives the view
    of any point, with the answer to the one before, or None, as its start.
    """

    def __init__(self, points: Sequence[Scorer]) -> None:
        self.points, self.shape = points, (len(points), *points[0].shape)

    def objective(self, w: Any) -> float:
        return sum(point.objective(row) for point, row in zip(self.points, w, strict=True))

    def brackets(self, answers: Sequence[Answer], with_bounds: bool) -> list[Bracket]:
        """Give each point's objective as the upper end, and on request its `lower_bound`.

        The answers are finite. A subclass may do the work of all points together.
        """
        found = []
        for point, answer in zip(self.points, answers, strict=True):
            lower = -math.inf
            if with_bounds and isinstance(point, ConvexScorer):
                lower = point.lower_bound(answer)
            found.append(Bracket(float(lower), float(point.objective(answer.w))))
        return found


def is_convex(scorer: Scorer) -> bool:
    """Whether a problem, or each point of a path, has certificates."""
    return isinstance(scorer.points[0] if isinstance(scorer, PathScorer) else scorer, ConvexScorer)


@dataclass(frozen=True)
class Instance:
    """What a problem returns: all that a solver may see, and the scorer.

    A view is any object that `copy.deepcopy` can copy. It may be `Arrangeable`, and it may be
    `Metered`, in which case its counts join the metrics.
    """

    view: Any
    scorer: Scorer
    #: What only solvers that declare `knows=[...]` are told.
    secrets: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Finding:
    """The result of one conformance check. `fault` is empty if it passed."""

    subject: str
    check: str
    fault: str = ""
