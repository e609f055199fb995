"""Check that a problem's gradient, proximal map and lower bound are what they claim to be.

A loss or a penalty is checked inside a general problem, and a data source for its seed.

Each check returns a description of the fault, or an empty string if it passes.
"""

import inspect
import math
import pickle
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

import msbench
from msbench import Answer, ConvexScorer, Finding, InputError, Instance, Status, Unsupported, choice
from msbench_check import _cases
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_problems.dataset import Dataset
from msbench_problems.formulations.glm import glm
from msbench_problems.formulations.sparse import nonconvex
from msbench_problems.losses import Loss


@msbench.plugin("check", supplied=["subject", "plugins"])
def problems(subject: Any, plugins: list[Any]) -> Iterator[Finding]:
    checks: dict[str, Callable[[], str]] = {}
    if subject.kind == "data":
        checks["repeats under a seed"] = lambda: _check_repeats(subject)
    elif subject.kind in ("problem", "loss", "penalty"):
        named = (case for case, given in _cases.ORDINARY.items() if given["name"] == subject.name)
        data = _cases.sample(next(named, "") if subject.kind == "problem" else "", sparse=False)
        try:
            instance, config = _instance(subject, data)
        except Exception as error:
            yield Finding(subject.name, "builds an instance", f"{type(error).__name__}: {error}")
            return
        view, rng = instance.view, np.random.default_rng(0)
        points = [scale * rng.standard_normal(instance.scorer.shape) for scale in (0.1, 1, 3) * 5]
        if hasattr(view, "gradient") and hasattr(view, "value") and not hasattr(view, "meter"):
            checks["the gradient matches differences"] = lambda: _check_gradient(view, points)
        if isinstance(view, Composite):
            checks["the proximal map is optimal"] = lambda: _check_prox(view, points)
            checks["the loss's parts agree"] = lambda: _check_loss(
                view.loss, view.predict(points[1]), view.y
            )
        if isinstance(scorer := instance.scorer, ConvexScorer):
            checks["the lower bound is one"] = lambda: _check_bound(scorer, points)
        checks["its solvers reach the target"] = lambda: _check_solved(
            config | {"plugins": plugins, "data": data}
        )
    for name, check in checks.items():
        try:
            with np.errstate(all="ignore"), suppress(Unsupported):
                yield Finding(subject.name, name, check())
        except Exception as error:
            yield Finding(subject.name, name, f"{type(error).__name__}: {error}")


def _call(subject: Any, *inputs: Any) -> Any:
    return choice(subject.function)(*inputs, rng=np.random.default_rng(0))


def _instance(subject: Any, data: Dataset) -> tuple[Instance, dict[str, Any]]:
    if subject.kind == "problem":
        inputs = [data] if subject.takes_input else []
        return _call(subject, *inputs), {"problem": subject.name}
    general = glm if getattr(subject.function, "convex", True) else nonconvex
    part: dict[str, Any] = {subject.kind: choice(subject.function)}
    return general(data, **part), {
        "problem": {"name": general.__name__, subject.kind: subject.name}
    }


def _check_repeats(subject: Any) -> str:
    required = [p.name for p in subject.parameters.values() if p.default is inspect.Parameter.empty]
    if required:
        raise Unsupported(f"needs {required}")
    first, second = (pickle.dumps(_call(subject)) for _ in range(2))
    return "" if first == second else "two calls differ. Draw from a parameter named rng"


def _check_gradient(view: Any, points: list[Array]) -> str:
    def smooth(w: Array) -> float:
        return view.value(w) - (
            view.lam * view.penalty.value(w) if isinstance(view, Composite) else 0
        )

    for w, direction in zip(points[:2] * 3, points[3:], strict=False):
        h = 1e-6 * direction / np.linalg.norm(direction)
        gradient, rise = view.gradient(w), (smooth(w + h) - smooth(w - h)) / 2
        if not abs(np.vdot(gradient, h) - rise) <= 1e-10 * np.linalg.norm(gradient) + 1e-14 * abs(
            smooth(w)
        ):
            return f"it is {np.vdot(gradient, h) / rise:.4g} times the slope in some direction"
    return ""


def _check_prox(view: Composite, points: list[Array]) -> str:
    """Check that no point on the way from a proximal point to another has a lower objective."""
    for step in (0.01, 1.0, 30.0):
        outputs = [view.penalty.prox(w, step) for w in points]
        for w, x in zip(points, outputs, strict=True):
            others = [*outputs, *(view.penalty.prox(w, factor * step) for factor in (0.5, 2))]
            rivals = [x + t * (other - x) for other in others for t in (1, 0.1, 1e-3)]
            cost, *costs = (
                np.sum((v - w) ** 2) / 2 + step * view.penalty.value(v) for v in (x, *rivals)
            )
            if not cost <= min(costs) + 1e-9 * abs(cost):
                return f"at step {step:g}, another point does better by {cost - min(costs):.2g}"
    return ""


def _check_loss(loss: Loss, z: Array, y: Array) -> str:
    u, change = loss.derivative(z, y), 1e-6 * np.cos(np.arange(z.size)).reshape(z.shape)
    terms = np.sum(loss.value(z, y)), np.sum(loss.conjugate(u, y)), -np.vdot(u, z)
    if not abs(sum(terms)) <= 1e-9 * np.abs(terms).sum():
        return "value(z) + conjugate(u) is not u·z at u = derivative(z)"
    if loss.differentiable:
        derivative_change = (loss.derivative(z + change, y) - loss.derivative(z - change, y)) / 2
        mismatch = np.linalg.norm(loss.hessian(z, y)(change) - derivative_change)
        if not mismatch <= 1e-4 * np.linalg.norm(derivative_change):
            return "the curvature is not the derivative's slope"
        if np.vdot(derivative_change, change) > 1.001 * loss.smoothness() * np.vdot(change, change):
            return "the curvature passes smoothness()"
    return ""


def _check_bound(scorer: ConvexScorer, points: list[Array]) -> str:
    bound = max(scorer.lower_bound(Answer(w)) for w in points)
    lowest = min(
        [scorer.null_objective(), *(scorer.objective(w) for w in points if scorer.feasible(w))]
    )
    return (
        ""
        if bound <= lowest + 1e-9 * abs(lowest)
        else f"it is {bound:g}, above an objective of {lowest:g}"
    )


def _check_solved(config: dict[str, Any]) -> str:
    """Check that the problem's default solvers run, and that one of them reaches the target.

    Near the optimum, a slightly wrong bound shows as a failed trial, or as a gap that never closes.
    """
    with tempfile.TemporaryDirectory() as out:
        try:
            trials = msbench.run("stop.time=5", "stop.steps=20000", out=out, **config).records
        except InputError as error:
            return str(error)
    for trial in trials:
        if trial.status in (Status.ERROR, Status.CRASHED):
            return f"{trial.solver}: {trial.message}"
    timed = [trial for trial in trials if trial.configuration.conditions.ranking.name == "time"]
    errors = [trial.final.error for trial in timed if not math.isnan(trial.final.error)]
    if errors and all(trial.status is not Status.SOLVED for trial in trials):
        best = min(errors)
        return f"the least error is {best:.2g}. Is the lower bound tight at the optimum?"
    return ""
