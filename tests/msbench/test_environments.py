"""Solvers in environments of their own, built by the real uv and rattler."""

import json
import os
import sys
from pathlib import Path

import pytest

import msbench
from clusters import Dask
from msbench.environments import folders
from msbench.environments.wanted import Wanted
from msbench.errors import InputError
from repositories import git
from support import SMALL, command, wait_for, write

slow = pytest.mark.slow
#: Nothing listens there, so a process with these variables reaches no package index.
OFFLINE = dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY", "https_proxy"), "http://127.0.0.1:9")
USES_LIBRARY = """
    import mylib
    from msbench import solver
    from msbench_solvers.proximal.fista import fista

    @solver
    def wrapped(problem):
        print("version", mylib.VERSION)
        yield from fista(problem)
"""
WRAPPED = (*SMALL, "plugins=[wrapped.py]", "solver=wrapped", "seed=0")


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """Give the test no environments, but let it keep the machine's downloads and kernels."""
    usual = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    monkeypatch.setenv("UV_CACHE_DIR", os.environ.get("UV_CACHE_DIR", str(usual / "uv")))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(usual / "msbench"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))


def library(folder, version):
    write(f"{folder}/mylib/__init__.py", f"VERSION = {version!r}")
    project = '[project]\nname = "mylib"\nversion = "1"\ndependencies = ["msbench-optim"]\n'
    backend = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
    write(f"{folder}/pyproject.toml", project + backend)
    write("wrapped.py", USES_LIBRARY)


def versions_run(*arguments, **keywords):
    trials = msbench.run(*WRAPPED, *arguments, **keywords).trials
    assert set(trials.status) == {"solved"}, trials.message
    return [output.split()[-1] for output in trials.output], list(trials.trial)


def test_requirements_are_sorted_by_their_source():
    Path("my lib").mkdir()
    text = "a==1 b[c]<2 conda:gsl>=2 r:glmnet './my lib[x]' d @ git+https://example.org/d@v1"
    wanted = Wanted.read(text, Path())
    local = Path("my lib").resolve()
    assert wanted.pypi == [
        "a==1",
        "b[c]<2",
        f"{local.as_uri()}[x]",
        "d@git+https://example.org/d@v1",
    ]
    assert (wanted.conda, wanted.r, wanted.paths) == (["gsl>=2"], ["glmnet"], [local])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("numpy < 2", "without inner spaces"),
        ("--index-url=x", "is no requirement"),
        ("./absent", "does not exist"),
        ("conda:other::gsl", "no package of conda-forge"),
    ],
)
def test_a_bad_requirement_is_refused_before_anything_is_built(own_cache, text, message):
    with pytest.raises(InputError, match=message):
        msbench.run(*SMALL, solver={"name": "fista", "requires": ["numpy<2", text]})
    assert not folders.built_parts()


def test_a_dry_run_builds_nothing(own_cache):
    done = command("run", *SMALL, "solver=adelie,glmnet", "--dry-run")
    assert "requires: adelie numpy<2" in done.stdout
    assert not folders.built_parts()


def test_a_solver_whose_library_is_missing_says_how_to_get_it():
    write("wrapped.py", USES_LIBRARY)
    with pytest.raises(InputError, match=r"No module named 'mylib'.*solver\.requires"):
        msbench.run(*WRAPPED)


def test_a_line_that_a_stand_in_cannot_serve_is_named():
    write("wrapped.py", USES_LIBRARY + "    IS_NEW = mylib.VERSION > 2\n")
    with pytest.raises(InputError, match=r"stand-in for that library: TypeError.*line 10"):
        msbench.run(*WRAPPED, "solver.requires=numpy")


@slow
def test_two_versions_of_a_library_are_two_rows_of_one_table():
    write(
        "two.yaml",
        """
        problem: [lasso, logistic, {name: logistic, penalty: l1}]
        data: [{name: gaussian, n: 30, p: 20}, {name: sparse_text, n: 30, p: 20, flip: 0.3}]
        solver: {name: sklearn, requires: ["scikit-learn==1.4.2 numpy<2", "scikit-learn==1.7.2"]}
        """,
    )
    done = command("run", "two.yaml")
    assert done.returncode == 0, done.stdout
    trials = msbench.load("results").trials
    assert set(trials.status) == {"solved"}
    assert trials.variant.nunique() == 2
    found = {(v["scikit-learn"], v["numpy"][0]) for v in map(json.loads, trials.versions)}
    assert found == {("1.4.2", "1"), ("1.7.2", "2")}
    assert done.stdout.count("sklearn requires=scikit-learn==1.4.2 numpy<2") == 6
    again = command("run", "two.yaml", env=os.environ | OFFLINE)
    assert "0 to run" in again.stderr


@slow
def test_a_local_package_counts_by_its_content_and_wins_over_the_working_tree(own_cache):
    library("lib", "first")
    write("mylib/__init__.py", "VERSION = 'beside the plugin'")
    first = versions_run("solver.requires=./lib")
    assert first[0] == ["first"]
    write("lib/notes.txt", "This is not installed.")
    assert versions_run("solver.requires=./lib") == first
    library("lib", "later")
    assert versions_run("solver.requires=./lib")[0] == ["later"]


@slow
def test_a_local_package_is_built_from_the_files_that_it_has_now(own_cache):
    library("lib", "unused")
    write("lib/pyproject.toml", '[project]\nname = "mylib"\nversion = "1"\n')  # By setuptools.
    write(
        "lib/mylib/__init__.py",
        """
        import pkgutil, mylib.dist
        VERSION = mylib.dist.V + str(len(list(pkgutil.iter_modules(__path__))))
        """,
    )
    inner, extra = write("lib/mylib/dist/__init__.py", "V = 'a'"), write("lib/mylib/extra.py", "")
    requires = f"solver.requires='mylib@{Path('lib').resolve().as_uri()}'"
    assert versions_run(requires)[0] == ["a2"]
    extra.unlink()
    assert versions_run(requires)[0] == ["a1"]
    inner.write_text("V = 'b'")
    os.utime(inner, (0, 0))  # As when a backup is restored.
    assert versions_run(requires)[0] == ["b1"]
    assert sorted(os.listdir("lib")) == ["mylib", "pyproject.toml"]


@slow
def test_a_git_url_follows_its_branch(own_cache):
    library("lib", "first")
    git("-C", "lib", "init", "-b", "main")
    for version in ("first", "later"):
        library("lib", version)
        git("-C", "lib", "add", ".")
        git("-C", "lib", "commit", "-m", version)
        url = f"git+{Path('lib').resolve().as_uri()}@main"
        assert versions_run(f"solver.requires='{url}'")[0] == [version]


@slow
def test_an_environment_that_cannot_be_built_stops_its_solver_alone(own_cache):
    impossible = ["numpy<1.22 scipy>=1.15", "conda:no-such-package-at-all"]
    trials = msbench.run(*SMALL, solver=["cd", {"name": "fista", "requires": impossible}]).trials
    failed = trials[trials.solver == "fista"].sort_values("solver.requires")
    assert list(trials[trials.solver == "cd"].status) == ["solved"]
    assert list(failed.status) == ["error", "error"]
    assert "no-such-package-at-all" in failed.message.iloc[0].partition("built:")[2]
    assert "unsatisfiable" in failed.message.iloc[1]
    assert not folders.built_parts()


@slow
def test_killed_and_concurrent_builds_leave_one_whole_environment(own_cache, processes):
    library("lib", "only")
    killed = processes.driver(*WRAPPED, "solver.requires=./lib")
    wait_for(lambda: list(folders.root().glob("drafts/*/content/site-packages/*")))
    for process in [killed, *killed.children(recursive=True)]:
        process.kill()
    assert not folders.built_parts()

    drivers = [processes.driver(*WRAPPED, "solver.requires=./lib", f"out={k}") for k in "abc"]
    assert [driver.wait(300) for driver in drivers] == [0, 0, 0]
    assert not list(folders.root().glob("drafts/*.draft-*"))
    [part] = folders.built_parts()
    assert part.name in command("environments").stdout
    assert command("environments", "--remove", "other").returncode == 2
    assert command("environments", "--remove", part.name).returncode == 0
    assert not folders.built_parts()
    assert versions_run("solver.requires=./lib")[0] == ["only"]


@slow
def test_a_worker_without_a_package_index_is_sent_both_kinds_of_package(processes, tmp_path):
    library("lib", "sent")
    write(
        "linked.c",
        """
        #include <stdio.h>
        #include <zlib.h>
        #include "msbench.h"
        void solver(void) { printf("%s\\n", zlibVersion()); msbench_answer(20); }
        """,
    )
    write(
        "linked.py",
        """
        from msbench import solver

        @solver(program="linked.c -lz", requires="conda:zlib=1.3.1")
        def linked(problem):
            return {}
        """,
    )
    dask = Dask(processes)
    elsewhere = {"XDG_CACHE_HOME": str(tmp_path / "worker-cache")}
    dask.add_worker(**elsewhere, **OFFLINE)
    solvers = [{"name": "wrapped", "requires": "./lib"}, "linked"]
    plugins = ["wrapped.py", "linked.py"]
    trials = msbench.run(*dask.arguments, *SMALL, plugins=plugins, solver=solvers).trials
    printed = {row.solver: row.output.split()[-1:] or row.message for row in trials.itertuples()}
    assert printed == {"wrapped": ["sent"], "linked": ["1.3.1"]}
    kept = Path("worker-cache/msbench/environments")
    assert len([*kept.glob("pypi-*"), *kept.glob("conda-*")]) == 2


@slow
def test_a_python_from_conda_runs_the_solver():
    write(
        "where.py",
        """
        import sys, numpy
        from msbench import solver

        @solver(requires="conda:numpy=1.26")
        def where(problem):
            print(sys.executable, numpy.__file__)
            return problem.start()
        """,
    )
    [row] = msbench.run(*SMALL, "plugins=[where.py]", "solver=where").trials.itertuples()
    python, numpy = row.output.split()[-2:]
    assert python != sys.executable
    assert Path(numpy).is_relative_to(Path(python).parents[1])
    assert json.loads(row.versions)["numpy"].startswith("1.26")
