import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

import msbench
from msbench import InputError
from msbench.plugins.registry import Registry
from support import ISTA, SMALL, command, inline, write


def test_a_broken_plugin_is_reported_and_the_others_work():
    write("good.py", ISTA)
    write("bad.py", "import no_such_library")
    write("worse.py", "def (")
    files = "plugins=[bad.py,worse.py,good.py]"
    with pytest.warns(UserWarning, match="failed to import") as caught:
        assert list(inline(*SMALL, files, "solver=ista").status) == ["solved"]
    assert "no_such_library" in str(caught[0].message)
    with pytest.raises(InputError, match=r"(?s)unknown solver 'theirs'.*bad\.py failed"):
        inline(files, "solver=theirs")


@pytest.mark.parametrize(
    "texts", [[ISTA, ISTA], [ISTA + ISTA], [ISTA.replace("def ista", "def cd")]]
)
def test_two_plugins_of_one_name_are_an_error(texts):
    with pytest.raises(InputError, match="two solver plugins are named"):
        Registry.load([write(f"p{k}.py", text) for k, text in enumerate(texts)])


def test_two_helpers_of_one_name_are_an_error():
    for folder in "ab":
        write(f"{folder}/helper.py", "")
        write(f"{folder}/plugin.py", "import helper")
    with pytest.raises(InputError, match="two different modules named 'helper'"):
        Registry.load(["a/plugin.py", "b/plugin.py"])


def test_an_installed_package_registers_through_its_entry_point():
    write("site/theirs/__init__.py", "")
    write("site/theirs/method.py", ISTA)
    write("site/theirs-1.dist-info/METADATA", "Name: theirs\nVersion: 1\n")
    write("site/theirs-1.dist-info/entry_points.txt", "[msbench.plugins]\ntheirs = theirs\n")
    listed = command("list", "solvers", env=os.environ | {"PYTHONPATH": "site"}).stdout
    assert "Proximal gradient with a constant step." in listed
    assert "step=1.0" in listed


USES_HELPER = """
    import numba
    from msbench import solver
    from tools.helper import level

    @numba.njit(cache=True)
    def fill(w):
        w[:] = level()

    @solver
    def constant(problem):
        w = problem.start()
        fill(w)
        return w
"""


@pytest.mark.slow
def test_an_edited_helper_reruns_its_plugin_alone_with_the_new_code():
    def run(level):
        helper = write("tools/helper.py", f"import numba\nlevel = numba.njit(lambda: {level})")
        os.utime(helper, (1e9, 1e9))  # Neither its size nor its time gives the edit away.
        arguments = ("plugins=[mine.py,other.py]", "solver=constant,ista", "cluster=inline")
        assert command("run", *SMALL, *arguments).returncode == 0
        return msbench.load("results").trials.set_index("solver")

    write("mine.py", USES_HELPER)
    write("other.py", ISTA)
    before, after, reverted = run(0), run(1), run(0)
    assert (before.nonzeros["constant"], after.nonzeros["constant"]) == (0, 20)
    assert before.trial["ista"] == after.trial["ista"]
    assert reverted.trial.to_dict() == before.trial.to_dict()
    assert len(msbench.load("results", history=True).trials) == 3


@pytest.mark.slow
def test_a_script_needs_no_main_guard_and_its_globals_are_in_the_key():
    def run(step):
        write(
            "script.py",
            ISTA.replace("step / problem", "STEP / problem")
            + f"""
    import msbench
    STEP = {step}
    print(*msbench.run({SMALL}, solver="ista").trials[["status", "trial"]].iloc[0])
        """,
        )
        return subprocess.check_output([sys.executable, "script.py"], text=True).split()

    assert [run(1), run(1), run(0.5)] == [["solved", "1"], ["solved", "1"], ["solved", "2"]]


STRUCTS = """
    import sys
    from msbench.jit import Struct, kernel

    class Shape(Struct):
        size: float
        def area(self):
            return {formula}

    @kernel
    def twice(shape):
        return 2 * shape.area()
"""


def test_kernels_load_from_disk_and_never_mix_up_classes_of_one_name():
    def run():
        script = "import a, b; print(a.twice(a.Shape(3.0)), a.twice(b.Shape(3.0)),"
        script += " sum(a.twice.dispatcher.stats.cache_hits.values()))"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(Path("cache").absolute())}
        return subprocess.check_output([sys.executable, "-Bc", script], env=environment).split()

    write("a.py", STRUCTS.format(formula="self.size"))
    write("b.py", STRUCTS.format(formula="self.size ** 2"))
    assert run() == [b"6.0", b"18.0", b"0"]
    assert run() == [b"6.0", b"18.0", b"2"]
    write("b.py", STRUCTS.format(formula="self.size ** 3"))
    assert run() == [b"6.0", b"54.0", b"1"]


LOCAL_STRUCT = """
    from msbench.jit import Struct

    def make():
        class Shape(Struct):
            size: float
            def area(self):
                return self.size ** 2
        return Shape
"""


@pytest.mark.parametrize(
    ("text", "shape"),
    [(STRUCTS.format(formula="self.size ** 2"), "Shape"), (LOCAL_STRUCT, "make()")],
    ids=["importable", "local"],
)
def test_a_cached_kernel_does_not_need_the_module_that_a_struct_came_from(text, shape):
    write("a.py", STRUCTS.format(formula="0.0"))
    environment = os.environ | {"NUMBA_CACHE_DIR": str(Path("cache").absolute())}
    for name in ("before", "after"):
        module = write(f"{name}.py", text)
        script = f"import a, {name}; print(a.twice({name}.{shape}(3.0)))"
        assert (
            subprocess.check_output([sys.executable, "-Bc", script], env=environment) == b"18.0\n"
        )
        module.unlink()


@pytest.mark.slow
def test_a_helper_on_an_extended_path_is_in_the_key():
    write(
        "mine.py",
        ISTA.replace("step / problem", "far.STEP / problem")
        + """
    import sys
    sys.path.insert(0, "lib")
    import far
    """,
    )
    for step, status in (("1.0", "solved"), ("1000", "diverged")):
        write("lib/far.py", f"STEP = {step}")
        command("run", *SMALL, "plugins=[mine.py]", "solver=ista", "cluster=inline")
        assert list(msbench.load("results").trials.status) == [status]


def test_an_imported_helper_must_be_reloaded_after_an_edit(monkeypatch):
    write("near.py", "LEVEL = 0")
    monkeypatch.syspath_prepend(Path.cwd())
    near = importlib.import_module("near")

    @msbench.solver
    def constant(problem):
        return problem.start() + near.LEVEL

    assert list(inline(*SMALL, solver=constant).nonzeros) == [0]
    write("near.py", "LEVEL = 1.0")
    with pytest.raises(InputError, match="edited after it was imported"):
        inline(*SMALL, solver=constant)
    importlib.reload(near)
    assert list(inline(*SMALL, solver=constant).nonzeros) == [20]


def test_unusual_signatures():
    write(
        "mine.py",
        """
        from __future__ import annotations
        from pathlib import Path
        from typing import TYPE_CHECKING
        import numpy as np
        from msbench import data, solver
        from msbench_problems import Dataset
        if TYPE_CHECKING:
            from msbench_problems import Composite

        @data
        def noisy(parts: list[Path]):
            return Dataset([[float(p.read_text())] for p in parts], np.random.randn(len(parts)))

        @solver
        def shifted(problem: Composite, shift=lambda w: w + 1):
            return shift(problem.start())
    """,
    )
    arguments = (
        "plugins=[mine.py]",
        "data=noisy",
        "data.parts=[a,b]",
        "solver=shifted",
        "seed=0,1",
    )
    write("a", "1")
    for content, stored in (("1", 2), ("1", 2), ("2", 4)):
        write("b", content)
        assert inline(*arguments).objective.nunique() == 2
        assert len(msbench.load("results", history=True).ids) == stored


def test_solvers_from_one_factory_need_different_names():
    def make(level):
        return msbench.solver(lambda problem: problem.start() + level)

    with pytest.raises(InputError, match="two solver plugins"):
        inline(*SMALL, solver=[make(0), make(1)])
