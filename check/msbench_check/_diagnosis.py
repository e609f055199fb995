"""The observer that lets `msbench check` suggest a cause."""

import dataclasses
import math
from contextlib import suppress
from typing import Any

import numpy as np
import scipy.sparse as sp

import msbench
from msbench import Answer, Instance
from msbench_problems import Composite, arrays


@msbench.observer
class Diagnosis:
    """What the last answer suggests about a failure, and whether the view was changed."""

    def __init__(self, instance: Instance) -> None:
        self._view, self._edited = instance.view, False

    def see(self, answer: Answer) -> None:
        self._w = answer.w

    def finish(self, view: Any) -> None:
        self._edited = not _same(view, self._view)

    def metrics(self) -> dict[str, float]:
        view, w = self._view, self._w
        found: dict[str, Any] = {
            "edited_input": self._edited,
            "answer_norm": float(np.linalg.norm(w)),
        }
        if isinstance(view, Composite) and view.loss.differentiable and view.penalty.convex:
            with suppress(msbench.Unsupported):
                # At an optimum for c · lam, the gradient is −c times the penalty's, off its kinks.
                penalty_gradient = view.lam * view.penalty.subgradient(w)
                gradient = view.gradient(w)
                square = np.vdot(penalty_gradient, penalty_gradient)
                factor = -np.vdot(penalty_gradient, gradient) / square
                residual = gradient + factor * penalty_gradient
                misfit = np.linalg.norm(residual[penalty_gradient != 0])
                found["implied_lam"] = (
                    factor
                    if misfit < 0.1 * abs(factor) * np.linalg.norm(penalty_gradient)
                    else math.nan
                )
        return found


def _same(first: Any, second: Any) -> bool:
    """Whether two views hold equal arrays in their public fields. Other values are ignored."""
    if dataclasses.is_dataclass(first):
        names = (f.name for f in dataclasses.fields(first) if not f.name.startswith("_"))
        return all(_same(getattr(first, name), getattr(second, name)) for name in names)
    if isinstance(second, np.ndarray) or sp.issparse(second):
        return np.array_equal(arrays.dense(first), arrays.dense(second))
    return True
