import pytest

from msbench import InputError
from msbench.config import experiment
from msbench.plan.grid import make_plan
from support import ISTA, write


def plan(text="", **keywords):
    return make_plan(experiment.read(text.split(), keywords))


def trials(text="", **keywords):
    return plan(text, **keywords).trials()


def values(found, key):
    return list(dict.fromkeys(trial.configuration.parameters.get(key) for trial in found))


def test_the_grid_is_the_product():
    found = trials(
        "-m problem=lasso problem.lam_ratio=0.1,0.01 data.n=1e3 solver=cd,fista seed=range(5)"
    )
    assert len(found) == 20
    assert values(found, "data.n") == [1000]


def test_ranges_globs_and_logspace():
    found = trials(
        "problem=svm problem.C=range(0.1,0.5,0.1) stop.tol=logspace(1e-2,1e-6,3)",
        solver="glob(dual_c*)",
    )
    assert values(found, "problem.C") == [0.1, 0.2, 0.3, 0.4]
    assert values(found, "stop.tol") == [1e-2, 1e-4, 1e-6]
    assert {trial.calls.solver.name for trial in found} == {"dual_cd"}


def test_a_parameter_applies_to_the_solvers_that_have_it():
    found = trials("problem=lasso solver=cd,fista solver.restart=true,false")
    assert [trial.calls.solver.name for trial in found] == ["cd", "fista", "fista"]


def test_a_list_is_one_value_where_the_parameter_takes_lists():
    [trial] = trials("problem=lasso solver=cd problem.weights=[1,2]")
    assert trial.configuration.parameters["problem.weights"] == [1, 2]
    assert len(trials("problem=lasso solver=cd problem.weights=[1,2],[3,4]")) == 2


def test_lam_replaces_lam_ratio():
    [trial] = trials("solver=cd problem.lam=2", problem={"name": "lasso"})
    assert (
        trial.configuration.parameters["problem.lam"],
        trial.configuration.parameters["problem.lam_ratio"],
    ) == (2, None)


EXPERIMENT = """
    plugins: [mine.py]
    seed: range(2)
    stop: {tol: 1e-8}
    blocks:
      - problem: {name: lasso, lam_ratio: [0.1, 0.01]}
        data: {name: file, path: d.csv}
        solver: [cd, {name: ista, step: [0.5, 1, 1.5]}]
      - problem: svm
        problem.C: 3
        data: breast_cancer
        solver: dual_cd
        stop: {time: 5}
"""


@pytest.fixture
def study_folder():
    write("far away/mine.py", ISTA)
    write("far away/d.csv", "1,2\n3,4\n")
    return write("far away/e.yaml", EXPERIMENT)


def test_blocks_and_a_grid_for_each_solver(study_folder):
    found = trials(experiment=study_folder)
    assert len(found) == 2 * (2 * 4 + 1)
    assert values(found, "stop.tol") == [1e-8]
    assert values(found, "stop.time") == [60, 5]
    assert values(found, "problem.C") == [None, 3]


def test_overrides_reach_every_block_and_a_name_keeps_its_grid(study_folder):
    found = trials("solver=ista stop.time=7 problem.lam=1 seed=0", experiment=study_folder)
    assert values(found, "solver.step") == [0.5, 1, 1.5]
    assert values(found, "stop.time") == [7]
    assert values(found, "problem.lam_ratio") == [None]


def test_a_defaults_list_composes_files_and_packaged_groups():
    write("conf/common.yaml", "seed: [3, 4]\ndata: {n: 9}\n")
    write(
        "conf/e.yaml",
        """
        defaults: [common, {cluster: inline}, _self_]
        solver: cd
        data:
          p: ${data.n}
    """,
    )
    made = plan("conf/e.yaml")
    assert made.experiment.cluster.kind == "inline"
    assert [(t.seed, t.configuration.parameters["data.p"]) for t in made.trials()] == [
        (3, 9),
        (4, 9),
    ]


def test_paths_need_no_quotes_for_spaces_or_accents():
    write("données 1.csv", "1,2\n")
    made = make_plan(experiment.read(["data=file", "data.path=données 1.csv", "out=1e3"], {}))
    assert values(made.trials(), "data.path") == ["données 1.csv"]
    assert str(made.experiment.out) == "1e3"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("problem=laso", "Did you mean 'lasso'"),
        ("solver=fsta", "Did you mean 'fista'"),
        ("problem=lasso problem.lam_ration=1", "Did you mean 'problem.lam_ratio'"),
        ("solver=cd +solver.typo=2", "solver.typo"),
        ("solvr=cd", "Did you mean 'solver'"),
        ("stop.toll=1", "Did you mean 'stop.tol'"),
        ("cluster=locl", "Did you mean 'local'"),
        ("cluster.worker=1", "Did you mean 'cluster.workers'"),
        ("cluster.workers=0", "greater than 0"),
        ("experiment=defalt", "Did you mean 'default'"),
        ("problem=lasso problem.lam=-1", "greater than or equal to 0"),
        ("problem=lasso problem.lam=nan", "finite"),
        ("problem=lasso problem.lam=true", "number"),
        ("problem=lasso problem.lam=1 problem.lam_ratio=0.1", "only one of"),
        ("data=gaussian data.n=1.5", "integer"),
        ("problem=svm problem.loss=huber", "'hinge' or 'squared_hinge'"),
        ("data=file", "needs data.path"),
        ("data=file data.path=absent", "cannot read absent"),
        ("solver=glob(zz*)", "matches none"),
        ("stop.memory=lots", "stop.memory"),
        ("seed=range(0,5,0)", "cannot read seed"),
        ("solver=cd solver=fista", "given twice"),
        ("solver=sklearn solver.tol=1", "the harness sets it"),
        ("seed=-1", "seed"),
        ("seed=range(0)", "no values"),
        ("solver=[]", "solver has no values"),
        ("problem=[]", "problem has no values"),
        ("data=[]", "data has no values"),
        ("problem=nonconvex problem.penalty=[]", "penalty has no values"),
        ("rerun=often", "rerun"),
        ("seed=range(", "cannot read seed"),
        ("seed=range(5000) data=gaussian data.n=range(1,5000)", "the limit is 10,000,000"),
        ("plugins=[absent.py]", "absent.py"),
        ("absent.yaml", "does not exist"),
        ("lasso", "neither key=value"),
    ],
)
def test_bad_config_names_its_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        plan(arguments)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no keys"),
        ("- a", "no keys"),
        ("solver: [cd", "cannot read"),
        ("solvers: cd", "Did you mean 'solver'"),
        ("solver: {name: cd, restart: true}", "key of cd"),
        ("solver: [{restart: true}]", "has no name"),
        ("blocks: [{out: x}]", "unknown key 'out'"),
        ("defaults: [absent]", "absent"),
    ],
)
def test_bad_experiment_files(text, cause):
    with pytest.raises(InputError, match=cause):
        plan(str(write("e.yaml", text)))
