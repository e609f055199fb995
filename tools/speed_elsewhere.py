"""Measure our lead over the best peer on workloads other than those of the study `speed`.

Its argument is a folder with a9a, agaricus, heart_scale, leukemia.csv, eyedata.csv and yeast.npz.
"""

import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

import msbench
from msbench_studies.speed import PEERS, fastest

LASSO = ["working_set", "cd", "skglm", "celer", "sklearn", "glmnet", "adelie"]
SVM = ["dual_cd", "liblinear", "sklearn", "rehline"]
L2_LOGISTIC = ["lbfgs", "quasi_newton", "liblinear", "sklearn", "glmnet", "adelie"]
L1_LOGISTIC = ["working_set", "liblinear", "skglm", "glmnet", "adelie"]


def gaussian(n, p, correlation, **more):
    return {"name": "gaussian", "n": n, "p": p, "correlation": correlation} | more


def blocks(folder):
    def files(*names):
        return [{"name": "file", "path": str(folder / name)} for name in names]

    text = {"name": "sparse_text", "n": 8000, "p": 12000, "words": 40, "flip": 0.05}
    wide, tall = gaussian(500, 4000, 0.9), gaussian(3000, 600, 0.3, flip=0.05)
    classes = files("a9a", "agaricus", "heart_scale")
    lasso = {"name": "lasso", "lam_ratio": [0.05, 0.005]}
    l1_logistic = {"name": "logistic", "penalty": "l1", "lam_ratio": [0.05, 0.005]}
    for problem, data, solver in [
        (lasso, [wide, tall, text, *files("agaricus", "leukemia.csv")], LASSO),
        (lasso | {"intercept": True}, files("eyedata.csv"), LASSO),
        ({"name": "svm", "C": [0.1, 10]}, [tall | {"unit_rows": True}, text, *classes[1:]], SVM),
        ("logistic", [tall, gaussian(20000, 200, 0.7), *classes], L2_LOGISTIC),
        ({"name": "logistic", "lam": 0.01}, text, L2_LOGISTIC),
        (l1_logistic, [wide, text, *classes, *files("leukemia.csv")], L1_LOGISTIC),
        (
            {"name": "nuclear", "lam_ratio": 0.1},
            files("yeast.npz"),
            ["projected_gradient", "admm", "cvxpy"],
        ),
    ]:
        yield {"problem": problem, "data": data, "solver": solver}


if __name__ == "__main__":
    settings = ("seed=10,11", "stop.repeats=3", "stop.time=3", "cluster.workers=1")
    with tempfile.TemporaryDirectory() as out:
        trials = msbench.run(*settings, blocks=list(blocks(Path(sys.argv[1]))), out=out).trials
    trials, leads = trials[trials.status != "unsupported"], []
    for workload, own in trials.groupby(
        trials.label.str.replace(r" (solver|stop)\S+", "", regex=True)
    ):
        is_peer = own.solver.isin(PEERS)
        (ours, our_name), (peer, peer_name) = fastest(own[~is_peer]), fastest(own[is_peer])
        mine, theirs = (1e3 * geometric_mean(side.seconds) for side in (ours, peer))
        leads.append(theirs / mine)
        print(
            f"{leads[-1]:7.2f}  {our_name} {mine:.1f} ms, {peer_name} {theirs:.1f} ms: {workload}"
        )
    behind = sum(lead < 1 for lead in leads)
    print(f"median lead {median(leads):.2f}; behind on {behind} of {len(leads)}")
