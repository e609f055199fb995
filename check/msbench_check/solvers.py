"""Check that a solver solves what it accepts, repeatably, and without changing its input."""

import math
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import msbench
from msbench import Finding, Status, TrialRecord
from msbench_check import _cases, _diagnosis

_STEPS, _TARGET = 3000, 1e-5
#: A method that misses the target must still have cut its error to this share, in the last nine
#: tenths of its steps. The error of a method that converges to a wrong answer stops falling.
_PROGRESS = 0.7


@msbench.plugin("check", supplied=["subject", "plugins"])
def solvers(subject: Any, plugins: list[Any]) -> Iterator[Finding]:
    if subject.kind != "solver":
        return
    with tempfile.TemporaryDirectory() as out:
        given = {
            "plugins": [*plugins, _cases.sample, _diagnosis.Diagnosis],
            "solver": subject.name,
            "observer": "diagnosis",
        }
        results = msbench.run(blocks=_blocks(), out=out, **given)
        trials = [trial for trial in results.records if trial.status is not Status.UNSUPPORTED]
        traces = results.read_traces(trials)
    if not trials:
        [(reason, _)] = Counter(trial.message for trial in results.records).most_common(1)
        yield Finding(subject.name, "accepts a problem", f"it declined them all, mostly: {reason}")
        return

    faults: dict[str, str] = {}
    for trial in trials:
        if trial.configuration.budget.steps == _STEPS:
            parameters = trial.configuration.parameters
            case = parameters.get("data.case", trial.problem)
            check = f"survives {case}" if case in _cases.AWKWARD else f"solves {case}"
            errors = {point.steps: point.error for point in traces[trial.number]}
            least_error = min((point.error for point in traces[trial.number]), default=math.inf)
            fault = _fault(trial, errors, least_error, case)
            if fault and parameters.get("data.sparse"):
                fault += " (sparse)"
            faults[check] = faults.get(check) or fault
    yield from (Finding(subject.name, check, fault) for check, fault in faults.items())
    if not (subject.requires or subject.program):  # The harness never sees a guest's copy again.
        yield Finding(subject.name, "leaves its input alone", _edited_input(trials))
    yield Finding(subject.name, "repeats under a seed", _unrepeatable(trials))


def _blocks() -> list[dict[str, Any]]:
    problems = _cases.ORDINARY | {case: facts[2] for case, facts in _cases.AWKWARD.items()}
    stop: dict[str, Any] = {"stop.tol": _TARGET, "stop.steps": _STEPS, "stop.time": 10}
    blocks: list[dict[str, Any]] = []
    for case, problem in problems.items():
        data = {"name": "sample", "case": case, "sparse": [False, True]}
        blocks.append(stop | {"problem": problem, "data": data})
        if case in _cases.ORDINARY:  # Two warm-up limits make two trials of the same short run.
            again = {"data": data | {"sparse": False}, "stop.steps": 3, "stop.warmup": [30, 31]}
            blocks.append(stop | {"problem": problem} | again)
    return blocks


def _edited_input(trials: list[TrialRecord]) -> str:
    for trial in trials:
        if trial.value("edited_input") == 1:
            return f"it changed its view of {trial.problem} in place. Work on a copy"
    return ""


def _unrepeatable(trials: list[TrialRecord]) -> str:
    objectives: dict[tuple[object, ...], set[str]] = defaultdict(set)
    for trial in trials:
        if trial.configuration.budget.steps != _STEPS and trial.status is not Status.TIMEOUT:
            # Where methods compete, their times decide which wins, and how far its search gets.
            course = (trial.method, repr(trial.value("setting"))) if trial.method else ()
            objectives[trial.instance, *course].add(repr(trial.final.objective))
    if any(len(found) > 1 for found in objectives.values()):
        return "two runs with one seed differ. Draw from a parameter named rng"
    return ""


def _fault(trial: TrialRecord, errors: dict[int, float], least_error: float, case: str) -> str:
    """Say what is wrong with a trial, if anything. `errors` are those of its trace, by step."""
    status, is_awkward = trial.status, case in _cases.AWKWARD
    if status is Status.DIVERGED:
        return f"{status}: {trial.message}. Is a step too long, or a zero norm divided by?"
    if status.is_failure:
        return f"{status}: {trial.message}"
    if status is Status.TIMEOUT and trial.message.startswith("killed"):
        return "it ran past its time limit without yielding"
    if status is Status.SOLVED or trial.bound is None:  # Without a certificate, finite is enough.
        return ""
    early_errors = [error for step, error in errors.items() if step <= trial.final.steps / 10]
    is_progressing = least_error < _PROGRESS * min(early_errors, default=math.nan)
    if is_progressing and (least_error < 0.05 or is_awkward):
        return ""
    if is_awkward and trial.final.objective <= _cases.AWKWARD[case][3] + 1e-3:
        return ""
    return f"its error stays at {least_error:.2g}. {_likely_cause(trial)}"


def _likely_cause(trial: TrialRecord) -> str:
    factor = trial.value("implied_lam")
    if trial.value("answer_norm") == 0:
        return "The answer is all zeros: does it yield or return the start?"
    if factor > 0 and abs(math.log(factor)) > 0.05:
        return (
            f"The answer is optimal for about {factor:.2g} times lam. Losses here are sums, and "
            "squares carry a half; a library with a mean loss needs lam / n"
        )
    return "Does it use the loss, the penalty's weights and lam as the view gives them?"
