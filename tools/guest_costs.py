"""Measure what the clock adds for a solver in another process, with solvers that do nothing."""

import tempfile
from pathlib import Path

import msbench

STEPS = 200
PROGRAMS = {
    "idle.c": """
#include "msbench.h"
void solver(void) {
    msbench_answer(3);
    if (msbench_number("steps")) while (msbench_step());
}
""",
    "idle.R": """
solver <- function(steps) {
  w <- numeric(3)
  while (steps) msbench_step(w)
  w
}
""",
    "idle.jl": """
function solver(; steps)
    w = zeros(3)
    while steps > 0 msbench_step(w) end
    w
end
""",
}
PLUGIN = """
from itertools import repeat
from msbench import solver

@solver
def python(problem, steps: bool):
    return (w for w in repeat(problem.start())) if steps else problem.start()

@solver(program="idle.c")
def c(problem, steps: bool):
    return {"steps": steps}

@solver(program="idle.R", requires="r:glmnet")
def r(problem, steps: bool):
    return {"steps": steps}

@solver(program="idle.jl", requires="conda:julia")
def julia(problem, steps: bool):
    return {"steps": steps}
"""


def main(folder):
    for name, text in (PROGRAMS | {"idle.py": PLUGIN}).items():
        (folder / name).write_text(text)
    trials = msbench.run(
        *("problem=lasso", "data.n=5", "data.p=3", "seed=range(30)", "cluster.workers=1"),
        *("solver.steps=false,true", f"stop.steps={STEPS}", "stop.spacing=0"),
        solver=[{"name": "python", "requires": [None, "numpy<2"]}, "c", "r", "julia"],
        plugins=[folder / "idle.py"],
        out=folder / "results",
    ).trials
    for (name, requires), own in trials.groupby(["solver", "solver.requires"], dropna=False):
        solve, stepped = (
            1e6 * own[own["solver.steps"] == on].time.median() for on in (False, True)
        )
        print(
            f"{name} ({requires}): {solve:.1f} µs a solve, {stepped / STEPS:.1f} µs a scored step"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
