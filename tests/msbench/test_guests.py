"""Solvers in another Python and in other languages end as they would in the harness's own."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

import msbench
from support import SMALL, alive, command, wait_for, write

slow = pytest.mark.slow
SPARSE = ("problem=lasso", "data=sparse_text", "data.n=30", "data.p=20")
OLD_NUMPY = "numpy<2"
#: Each language's suffix, and what supplies its tool. C has the machine's compiler.
LANGUAGES = {"c": (".c", None), "r": (".R", "r:glmnet"), "julia": (".jl", "conda:julia")}
EVERY_LANGUAGE = ["c", pytest.param("r", marks=slow), pytest.param("julia", marks=slow)]

C_CASES = """
    #include <signal.h>
    #include <stdlib.h>
    #include <string.h>
    #include <unistd.h>
    #include "msbench.h"

    void solver(void) {
        const char *case_ = msbench_text("case");
        double *w = msbench_answer(strcmp(case_, "shape") ? 20 : 3);
        if (!strcmp(case_, "decline")) return msbench_decline("not today");
        if (!strcmp(case_, "fail")) msbench_number("absent");
        if (!strcmp(case_, "sleep")) usleep(50000);
        if (!strcmp(case_, "crash")) raise(SIGSEGV);
        if (!strcmp(case_, "box")) w[0] = msbench_number("tol");
        if (!strcmp(case_, "sleep") || !strcmp(case_, "box")) return;
        for (int step = 1; msbench_step(); step++) {
            w[0] = step;
            if (step == 5 && !strcmp(case_, "hang")) pause();
            if (step == 5 && !strcmp(case_, "memory"))
                for (;;) { volatile char *more = malloc(1 << 20); more[0] = more[1 << 19] = 1;
                           for (int k = 0; k < 1 << 20; k += 4096) more[k] = 1; usleep(500); }
            if (step == 100 && !strcmp(case_, "end")) return;
        }
    }
"""
R_CASES = """
    solver <- function(case, tol = 0) {
      w <- numeric(if (case == "shape") 3 else 20)
      if (case == "decline") msbench_decline("not today")
      if (case == "fail") stop("absent")
      if (case == "sleep") { Sys.sleep(0.05); return(w) }
      if (case == "crash") tools::pskill(Sys.getpid(), 6)
      if (case == "box") return(c(tol, w[-1]))
      for (step in 1:1e9) {
        msbench_step(w)
        if (step == 5 && case == "hang") Sys.sleep(1000)
        if (step == 5 && case == "memory") { more <- runif(1e8); Sys.sleep(1000) }
        if (step == 100 && case == "end") break
      }
    }
"""
JULIA_CASES = """
    function solver(; case, tol=0.0)
        w = zeros(case == "shape" ? 3 : 20)
        case == "decline" && msbench_decline("not today")
        case == "fail" && error("absent")
        case == "sleep" && (Libc.systemsleep(0.05); return w)
        case == "crash" && ccall(:abort, Cvoid, ())
        case == "box" && return [tol; w[2:end]]
        for step in 1:10^12
            msbench_step(w)
            step == 5 && case == "hang" && Libc.systemsleep(1000)
            step == 5 && case == "memory" && (global more = rand(10^8); Libc.systemsleep(1000))
            step == 100 && case == "end" && return
        end
    end
"""
PYTHON_CASES = """
    import os, time, numpy as np
    from msbench import Unsupported, solver

    def steps(case, w):
        for step in range(1, 10**9):
            yield w
            if step == 5 and case in ("hang", "memory"):
                more = np.ones(10**8 if case == "memory" else 1)
                time.sleep(1000)
            if step == 100 and case == "end":
                return

    @solver(requires="numpy<2")
    def cases(problem, case: str):
        w = np.zeros(3 if case == "shape" else 20)
        if case == "decline":
            raise Unsupported("not today")
        if case == "fail":
            raise KeyError("absent")
        if case == "crash":
            os.abort()
        return time.sleep(0.05) or w if case == "sleep" else steps(case, w)

    @solver(requires="numpy<2", restart="tol")
    def box(problem, tol):
        print(os.getpid())
        return np.append(tol, np.zeros(19))
"""


def write_cases(language):
    if language == "python":
        return write("cases.py", PYTHON_CASES)
    suffix, requires = LANGUAGES[language]
    write(f"cases{suffix}", {"c": C_CASES, "r": R_CASES, "julia": JULIA_CASES}[language])
    traits = f"program='cases{suffix}', requires={requires!r}"
    return write(
        "cases.py",
        f"""
        from msbench import solver

        @solver({traits})
        def cases(problem, case: str):
            return {{"case": case}}

        @solver({traits}, restart="tol")
        def box(problem, tol):
            return {{"case": "box", "tol": tol}}
        """,
    )


@pytest.mark.parametrize("language", [*EVERY_LANGUAGE, pytest.param("python", marks=slow)])
def test_every_ending_is_that_of_a_python_solver(language):
    names = ["decline", "fail", "crash", "shape", "hang", "memory", "sleep", "end", "endless"]
    limits = "stop.time=1.5", "stop.steps=1000", "stop.memory=200MB", "cluster.workers=1"
    solvers = [{"name": "cases", "case": names}, "box"]
    results = msbench.run(*SMALL, *limits, plugins=[write_cases(language)], solver=solvers)
    rows = {
        row["solver.case"]: row
        for _, row in results.trials.fillna({"solver.case": "box"}).iterrows()
    }
    assert {name: row.status for name, row in rows.items()} == {
        "decline": "unsupported", "fail": "error", "crash": "crashed", "shape": "error",
        "hang": "timeout", "memory": "out_of_memory", "sleep": "finished", "end": "finished",
        "endless": "finished", "box": "finished",
    }  # fmt: skip
    assert rows["decline"].message == "not today"
    assert "absent" in rows["fail"].message
    assert "killed by SIG" in rows["crash"].message
    assert "shape (3,)" in rows["shape"].message
    assert [rows[name].steps for name in ("hang", "sleep", "end", "endless")] == [5, 1, 100, 1000]
    assert rows["sleep"].time >= 0.05 > rows["sleep"].cpu_time
    settings = results.traces.query("solver == 'box'").setting
    assert list(settings) == [10.0**-k for k in range(17)]


@slow
@pytest.mark.parametrize("language", LANGUAGES)
def test_a_new_solver_takes_the_steps_of_coordinate_descent_and_passes_the_checks(language):
    suffix, requires = LANGUAGES[language]
    assert command("new", "mine", "--kind", language).returncode == 0
    assert Path(f"mine{suffix}").exists()
    text = Path("mine.py").read_text().replace("layout=", f"requires={requires!r}, layout=")
    write("mine.py", text)
    write(
        "plain.py",
        """
        import numpy as np
        from msbench import solver
        from msbench_problems.arrays import dense

        @solver
        def plain(problem):
            X, w = dense(problem.X), problem.start()
            while True:
                for j, column in enumerate(X.T):
                    if square := column @ column:
                        z = square * w[j] + column @ (problem.y - X @ w)
                        size = max(abs(z) - problem.lam * problem.penalty.weights[j], 0)
                        w[j] = np.sign(z) * size / square
                yield w
        """,
    )
    for data in (SMALL, SPARSE):
        chosen = "plugins=[mine.py,plain.py]", "solver=mine,plain", "problem.intercept=true"
        results = msbench.run(*data, *chosen)
        mine, plain = (results.traces[results.traces.solver == name] for name in ("mine", "plain"))
        assert set(results.trials.status) == {"solved"}
        both = mine.merge(plain, on="steps")  # The clock may add checkpoints to either.
        assert len(both) >= 3
        np.testing.assert_allclose(both.objective_x, both.objective_y, rtol=1e-10)
    assert command("check", "mine.py").returncode == 0


def test_an_edit_to_a_program_is_a_new_variant_and_a_bad_one_shows_the_compilers_words():
    command("new", "mine", "--kind", "c")
    chosen = *SMALL, "plugins=[mine.py]", "solver=mine"
    first = msbench.run(*chosen).trials
    assert list(msbench.run(*chosen).trials.trial) == list(first.trial)
    write("mine.c", Path("mine.c").read_text() + "\nint broken = missing_name;\n")
    [row] = msbench.run(*chosen).trials.itertuples()
    assert row.variant != first.variant[0]
    assert row.status == "error"
    assert "mine.c does not compile" in row.message and "missing_name" in row.message


def test_a_header_in_an_included_folder_is_part_of_the_program():
    command("new", "mine", "--kind", "c")
    write("mine.py", Path("mine.py").read_text().replace("mine.c", "mine.c -Iinclude"))
    write("mine.c", '#include "own.h"\n' + Path("mine.c").read_text())
    for text, status in (("", "solved"), ("#error broken", "error")):
        write("include/own.h", text)
        trials = msbench.run(*SMALL, "plugins=[mine.py]", "solver=mine", "cluster=inline").trials
        assert list(trials.status) == [status]


def test_a_program_dies_with_an_inline_driver(processes):
    chosen = f"plugins=[{write_cases('c')}]", "solver=cases", "solver.case=hang", "cluster=inline"
    driver = processes.driver(*SMALL, *chosen)
    [guest] = wait_for(lambda: [p for p in driver.children() if "solver.out" in name_of(p)])
    time.sleep(1)
    driver.kill()
    wait_for(lambda: not alive(guest))


def name_of(process):
    with suppress(psutil.Error):
        return process.name()
    return ""


@slow
@pytest.mark.parametrize(("language", "line"), [("r", "stop('late')"), ("julia", 'error("late")')])
def test_a_program_that_fails_after_defining_its_solver_is_an_error(language, line):
    plugin, source = write_cases(language), Path("cases" + LANGUAGES[language][0])
    source.write_text(f"{source.read_text()}\n{line}\n")
    [row] = msbench.run(
        *SMALL, "solver=cases", "solver.case=end", plugins=[plugin]
    ).trials.itertuples()
    assert row.status == "error"
    assert "late" in row.message and "environments" not in row.message


def test_work_in_the_function_that_picks_the_inputs_is_on_the_clock():
    write_cases("c")
    text = Path("cases.py").read_text()
    write("cases.py", "import time\n" + text.replace("return {", "return time.sleep(0.05) or {"))
    chosen = "plugins=[cases.py]", "solver=cases", "solver.case=end"
    assert msbench.run(*SMALL, *chosen).trials.time[0] >= 0.05


def test_a_program_that_is_killed_from_outside_gets_one_more_try():
    write(
        "once.c",
        """
        #include <signal.h>
        #include <stdio.h>
        #include "msbench.h"

        static int calls;

        void solver(void) {
            msbench_answer(20);
            if (++calls == 2 && !remove(msbench_text("mark"))) raise(SIGTERM);
        }
        """,
    )
    write(
        "once.py",
        f"""
        from msbench import solver

        @solver(program="once.c")
        def once(problem):
            return {{"mark": "{write("mark", "").absolute()}"}}
        """,
    )
    assert list(msbench.run(*SMALL, "plugins=[once.py]", "solver=once").trials.status) == [
        "finished"
    ]
    assert not Path("mark").exists()


@slow
def test_a_missing_tool_is_unsupported_with_how_to_get_it(monkeypatch):
    command("new", "mine", "--kind", "julia")
    kept = [f for f in os.environ["PATH"].split(os.pathsep) if not shutil.which("julia", path=f)]
    monkeypatch.setenv("PATH", os.pathsep.join(kept))
    [row] = msbench.run(*SMALL, "plugins=[mine.py]", "solver=mine").trials.itertuples()
    assert row.status == "unsupported"
    assert "solver.requires=conda:julia" in row.message
    assert "conda:julia" in command("check", "mine.py").stdout


@slow
def test_a_black_box_stays_alive_between_its_restarts():
    results = msbench.run(
        *SMALL, "solver=box", "seed=0,1", "cluster.workers=1", plugins=[write_cases("python")]
    )
    assert len({pid for output in results.trials.output for pid in output.split()}) == 1


@slow
@pytest.mark.parametrize(
    ("problem", "name"),
    [("lasso", "working_set"), ("svm", "dual_cd"), ("nuclear", "admm"), ("tsybakov", "epoch_gd")],
)
def test_a_solver_takes_the_same_steps_under_another_numpy(problem, name):
    data = {"lasso": ["data=sparse_text", "data.n=50"], "nuclear": ["data=uniform", "data.q=3"]}
    solvers = {"name": name, "requires": [None, OLD_NUMPY]}
    trials = msbench.run(*data.get(problem, ()), problem=problem, solver=solvers).trials
    assert len(trials) == 2 and set(trials.status) <= {"solved", "finished"}, trials.message
    assert trials.steps.nunique() == 1
    assert trials.objective[0] == pytest.approx(trials.objective[1], rel=1e-9)
    assert "queries" not in trials or trials.queries.nunique() == 1


@slow
def test_another_python_forgets_its_answers_too():
    write(
        "memo.py",
        """
        from msbench import solver
        SEEN = []

        @solver(requires="numpy<2", restart="tol")
        def memo(problem, tol):
            print(len(SEEN))
            SEEN.append(tol)
            return problem.start()
        """,
    )
    [output] = msbench.run(*SMALL, "plugins=[memo.py]", "solver=memo").trials.output
    assert output.split() == ["0", *["1"] * 17]  # It keeps what it learnt on the decoy.
