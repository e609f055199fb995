"""Configs mean what they mean in Hydra."""

import os
import random
from datetime import datetime
from itertools import product
from pathlib import Path

import pytest
import yaml
from hydra import compose, initialize_config_dir
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf

from msbench import InputError
from msbench.config import experiment
from msbench.plan.grid import make_plan
from support import ISTA, write


def plan(*arguments, **keywords):
    return make_plan(experiment.read(map(str, arguments), keywords))


def points(keys, *arguments, **keywords):
    trials = plan(*arguments, **keywords).trials()
    values = [trial.configuration.parameters | {"seed": trial.seed} for trial in trials]
    return sorted(tuple(point.get(key) for key in keys.split()) for point in values)


#: Keys that all take any small positive integer.
KEYS = ["data.n", "data.p", "data.n_test", "problem.lam", "solver.step", "stop.steps", "seed"]


def random_config(rng):
    """Each key is a number, `???`, or refers to an earlier key in some way."""
    order, values = rng.sample(KEYS, len(KEYS)), {}
    for place, key in enumerate(order):
        values[key] = rng.choice([rng.randint(1, 9), rng.randint(1, 9), "???"])
        if place and rng.random() < 0.6:
            other = rng.choice(order[:place])
            is_sibling = "." in key and key.split(".")[0] == other.split(".")[0]
            relative = f"${{.{other.split('.')[1]}}}" if is_sibling else f"${{{other}}}"
            values[key] = rng.choice([f"${{{other}}}", relative, f"${{oc.select:{other},1}}"])
    needed = [key for key in KEYS if values[key] == "???"]
    forms = ["4", "2,3", "range(5,8)", "choice(7,2)", "sort(9,1)", "range(9,1,-4)"]
    overrides = [f"{key}={rng.choice(forms)}" for key in {*needed[:], *rng.sample(KEYS, 1)}]
    return values, sorted(overrides)


@pytest.mark.parametrize("seed", range(25))
def test_generated_configs_give_the_points_of_hydras_own_sweeper(seed):
    rng = random.Random(seed)
    values, overrides = random_config(rng)
    base = {"problem": {"name": "lasso"}, "data": {"name": "gaussian"}, "solver": {"name": "ista"}}
    own = {"defaults": ["base", "_self_"], "stop": {}}
    for key, value in values.items():
        *groups, name = key.split(".")
        target = rng.choice([base, own])
        (target.setdefault(groups[0], {}) if groups else target)[name] = value
    write("conf/base.yaml", yaml.safe_dump(base))
    write("conf/main.yaml", yaml.safe_dump(own))

    expected = set()
    parsed = OverridesParser.create().parse_overrides(overrides)
    with initialize_config_dir(str(Path("conf").absolute()), version_base="1.3"):
        for job in BasicSweeper.split_arguments(parsed, None)[0]:
            config = compose("main", job)
            expected.add(tuple(OmegaConf.select(config, key) for key in KEYS))
    plugins = f"plugins=[{write('mine.py', ISTA)}]"
    assert points(" ".join(KEYS), "conf/main.yaml", plugins, *overrides) == sorted(expected)


def test_an_interpolation_follows_overrides_lists_defaults_and_each_plugins_own_mapping():
    write("e.yaml", "solver: cd\ndata.n: 100\ndata.p: ${data.n}\n")
    assert points("data.n data.p", "e.yaml", "data.n=50") == [(50, 50)]
    assert points("data.n data.p", "e.yaml", **{"data.n": [5, 6]}) == [(5, 5), (6, 6)]
    assert points("data data.p", "e.yaml", "data=diabetes,gaussian") == [
        ("diabetes", None),
        ("gaussian", 100),
    ]
    [(default, copied)] = points(
        "problem.lam_ratio stop.time",
        "problem=lasso",
        "solver=cd",
        "stop.time=${problem.lam_ratio}",
    )
    assert default == copied == 0.1
    data = [{"name": "gaussian", "n": n, "p": "${.n}"} for n in (3, 4)]
    assert points("data.p stop.steps", "solver=cd", "stop.steps=${data.p}", data=data) == [
        (3, 3),
        (4, 4),
    ]


def test_a_penalty_follows_its_problem_and_a_block_can_copy_another():
    chosen = ("problem=nonconvex", "problem.penalty=mcp", "solver=cd", "problem.lam=3,4")
    assert points("problem.lam problem.gamma", *chosen, "problem.gamma=${problem.lam}") == [
        (3, 3),
        (4, 4),
    ]
    write(
        "e.yaml",
        """
        solver: cd
        blocks:
          - {problem: lasso, data: {name: gaussian, n: 7}, stop: {time: 3}, solver: "${solver}"}
          - {problem: ridge, data: "${blocks.0.data}", stop: "${blocks[0].stop}"}
        """,
    )
    assert points("problem data.n stop.time", "e.yaml") == [("lasso", 7, 3), ("ridge", 7, 3)]


def test_a_key_of_the_users_own_can_be_referred_to_and_swept():
    write("e.yaml", "size: 5\nmethod: cd\nsolver: ${method}\ndata: {n: '${size}', p: '${size}'}\n")
    assert points("solver data.n data.p", "e.yaml", "size=2,3") == [("cd", 2, 2), ("cd", 3, 3)]
    with pytest.raises(InputError, match="unknown key 'sise'"):
        plan("e.yaml", "sise=2")


def test_resolvers_and_keys_of_the_whole_sweep(monkeypatch):
    monkeypatch.setenv("ROWS", "12")
    write("e.yaml", "problem: ridge\ndata.n: ${oc.env:ROWS}\nout: runs/${problem}-${now:%Y}\n")
    assert plan("e.yaml").experiment.out == Path(f"runs/ridge-{datetime.now():%Y}")
    assert points("data.n", "e.yaml", "solver=cd") == [(12,)]
    lines = "cluster.setup=['export PATH=${PATH}:${HOME:-x}','echo ${problem}']"
    assert plan("e.yaml", "cluster=slurm", lines).experiment.cluster.setup == [
        "export PATH=${PATH}:${HOME:-x}",
        "echo ridge",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("data.n: ???", r"data.n is marked \?\?\?"),
        ("solver: ???", "solver is marked"),
        ("out: ???", "out is marked"),
        ("data.n: ${data.rows}", "data.rows has no value"),
        ("data: {n: '${.p}', p: '${.n}'}", "circle"),
        ("data.n: ${stop.steps}\nstop.steps: ${data.n}", "circle"),
        ("data.n: ${nothing:1}", "nothing"),
        ("data.n: ${", "cannot read"),
        ("seed: range(3)\nout: ${seed}", "seed is swept"),
    ],
)
def test_an_interpolation_that_fails_names_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        plan(write("e.yaml", text))


@pytest.mark.parametrize("suffixes", list(product((".yaml", ".yml"), repeat=2)))
def test_defaults_lists_and_the_users_own_groups(suffixes):
    main, other = suffixes
    write(f"my conf/common{other}", "seed: 3")
    for name, rows in (("small", 5), ("large", 9)):
        write(f"my conf/size/{name}{other}", f"# @package _global_\ndata: {{n: {rows}}}")
    file = write(f"my conf/e{main}", "defaults: [common, {size: small}, _self_]\nsolver: cd")
    assert points("seed data.n", file) == [(3, 5)]
    assert points("seed data.n", file, "size=small,large") == [(3, 5), (3, 9)]


def test_a_tilde_is_the_home_folder_or_deletes_a_key(monkeypatch):
    monkeypatch.setenv("HOME", os.path.abspath("home"))
    write("home/d.csv", "1,2\n")
    write("home/mine.py", ISTA)
    write("home/key.pem", "")
    write("home/e.yaml", "solver: {name: ista, step: 0.5}\nstop.time: 3")
    chosen = ("experiment=~/e.yaml", "plugins=[~/mine.py]", "data=file", "data.path=~/d.csv")
    made = plan(*chosen, "out=~/out", "cluster=remote", "cluster.tls_key=~/key.pem")
    assert made.experiment.out == Path("home/out").absolute()
    assert made.experiment.cluster.tls_key == Path("home/key.pem").absolute()
    assert points("solver.step stop.time", *chosen, "~solver.step", "~stop.time") == [(1, 60)]
    with pytest.raises(InputError, match="does not set"):
        plan(*chosen, "~stop.steps")


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("range(0.1,0.4,0.1)", [0.1, 0.2, 0.3]),
        ("range(1,1.3,0.1)", [1, 1.1, 1.2]),
        ("sort(range(1.3,0,-0.5))", [0.3, 0.8, 1.3]),
        ("sort(range(10,0,-3))", [1, 4, 7, 10]),
        ("sort(range(0.1,0.4,0.1),reverse=true)", [0.3, 0.2, 0.1]),
    ],
)
def test_float_ranges_leave_out_their_end_and_sort_without_changing(text, values):
    trials = plan("problem=svm", "solver=dual_cd", f"problem.C={text}").trials()
    assert [trial.configuration.parameters["problem.C"] for trial in trials] == values


@pytest.mark.parametrize("text", ["2024_01", "0123", "1e3", "1.10", "true", "123", "1:00:00"])
def test_a_key_that_takes_text_keeps_what_was_typed(text):
    write("conf/queue.yaml", f"cluster:\n  name: slurm\n  account: {text}")
    write("conf/e.yaml", "defaults: [queue]")
    for given in (
        ("cluster=slurm", f"cluster.account={text}"),
        ["conf/queue.yaml"],
        ["conf/e.yaml"],
    ):
        assert plan(*given).experiment.cluster.account == text
    write(text, "1,2\n")
    assert points("data.path", "solver=cd", "data=file", f"data.path={text}") == [(text,)]


def test_a_number_stays_one_where_the_key_takes_numbers():
    assert points("data.n", "solver=cd", "data={name:gaussian,n:1_0}") == [(10,)]
    file = write("e.yaml", "solver: cd\nproblem.intercept: yes\nstop.time: 1e1")
    assert points("problem.intercept stop.time", file) == [(True, 10)]


def test_a_folder_gives_a_data_set_for_each_of_its_files():
    for name in "b.csv", "a ${x}.csv", "README.md", ".hidden", "inner/c.csv":
        write(f"sets/{name}", name)
    write("e.yaml", "problem: ridge\nsolver: cd\nin: null\ndata: [wine, '${data_in:${in}}']\n")
    assert points("data", "e.yaml") == [("wine",)]
    paths = [trial.calls.data.arguments.get("path") for trial in plan("e.yaml", "in=sets").trials()]
    assert paths == [None, "sets/a ${x}.csv", "sets/b.csv"]
    with pytest.raises(InputError, match="cannot list the folder nowhere"):
        plan("e.yaml", "in=nowhere")
