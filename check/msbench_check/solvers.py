"""Does a solver solve what it accepts, repeatably, and without touching its input?"""

import math
import tempfile
from collections.abc import Iterator
from typing import Any

import msbench
from msbench import Finding
from msbench_check import _cases, _diagnosis

_STEPS, _TARGET = 3000, 1e-5
#: A method that misses the target must still have cut its error to this share, in the last nine
#: tenths of its steps. A wrong answer stays put.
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
        rows = [row for row in results.rows() if row["status"] != "unsupported"]
        traces = results.trace_rows([row["trial"] for row in rows])
    if not rows:
        yield Finding(subject.name, "accepts a problem", "it declined every problem of the suite")

    faults: dict[str, list[str]] = {}
    for row in (row for row in rows if row["stop.steps"] == _STEPS):
        case = row.get("data.case") or row["problem"]
        check = f"survives {case}" if case in _cases.AWKWARD else f"solves {case}"
        if fault := _fault(row, traces[row["trial"]], case):
            faults.setdefault(check, []).append(fault + " (sparse)" * bool(row.get("data.sparse")))
        faults.setdefault(check, [])
    yield from (Finding(subject.name, check, "".join(found[:1])) for check, found in faults.items())

    edited = next((row for row in rows if row.get("edited_input")), None)
    fault = f"it changed its view of {edited['problem']} in place. Work on a copy" if edited else ""
    yield Finding(subject.name, "leaves its input alone", fault)
    ends: dict[str, set[Any]] = {}
    for row in (row for row in rows if row["stop.steps"] != _STEPS and row["status"] != "timeout"):
        ends.setdefault(row["label"].partition(" stop.")[0], set()).add(row["objective"])
    differs = any(len(objectives) > 1 for objectives in ends.values())
    fault = "two runs with one seed differ. Draw from a parameter named rng" if differs else ""
    yield Finding(subject.name, "repeats under a seed", fault)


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


def _fault(row: dict[str, Any], trace: list[dict[str, Any]], case: str) -> str:
    status = row["status"]
    if status in ("error", "crashed", "out_of_memory", "diverged"):
        hint = ". Is a step too long, or a zero norm divided by?" * (status == "diverged")
        return f"{status}: {row['message']}{hint}"
    if status == "timeout" and row["message"].startswith("killed"):
        return "it ran past its time limit without yielding"
    if status == "solved" or row["bound"] is None:  # Without a certificate, finite is enough.
        return ""
    early = min((p["error"] for p in trace if p["steps"] <= row["steps"] / 10), default=math.nan)
    late = min(point["error"] for point in trace)
    if late < _PROGRESS * early and (late < 0.05 or case in _cases.AWKWARD):
        return ""
    if case in _cases.AWKWARD and row["objective"] <= _cases.AWKWARD[case][3] + 1e-3:
        return ""
    return f"its error stays at {late:.2g}. {_cause(row)}"


def _cause(row: dict[str, Any]) -> str:
    factor = row.get("implied_lam", math.nan)
    if row.get("answer_norm") == 0:
        return "The answer is all zeros: does it yield or return the start?"
    if factor > 0 and abs(math.log(factor)) > 0.05:
        return (
            f"The answer is optimal for about {factor:.2g} times lam. Losses here are sums, and "
            "squares carry a half; a library with a mean loss needs lam / n"
        )
    return "Does it use the loss, the penalty's weights and lam as the view gives them?"
