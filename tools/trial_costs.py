"""Measure what a bound and a trial cost, in solves, on the synthetic workloads of `speed`."""

import time
from collections import defaultdict
from contextlib import ExitStack
from statistics import median

from msbench.config import experiment
from msbench.plan.grid import make_plan
from msbench.schedule.clusters.inline import ThreadLimiter
from msbench.trial.monitor import Phase
from msbench.trial.runner import Runner
from msbench_studies._leads import PEERS

SYNTHETIC = "gaussian", "sparse_text", "classes", "uniform"


class Stopwatch(ThreadLimiter):
    """Notes when the search for a bound began and ended, and when a second, unscored run began."""

    def reset(self):
        self.searched_from = self.second_run_from = None
        self.ready_at = time.perf_counter()

    def begin(self, phase):
        super().begin(phase)
        if phase == Phase.REFERENCE and self.searched_from is None:
            self.searched_from = time.perf_counter()

    def instance_built(self, bounds):
        self.ready_at = time.perf_counter()

    def keep_measurement(self, measurement):
        self.second_run_from = time.perf_counter()


if __name__ == "__main__":
    bounds, solves, trials = defaultdict(list), defaultdict(list), defaultdict(list)
    with ExitStack() as cleanup:
        stopwatch = Stopwatch(cleanup, 1)
        runner = Runner(stopwatch, {})
        for trial in make_plan(experiment.read(["experiment=speed"], {}), builds=False).trials():
            if trial.calls.solver.name not in PEERS and trial.calls.data.name in SYNTHETIC:
                workload = trial.configuration.label.plain.partition(" solver=")[0]
                stopwatch.reset()
                solves[workload, trial.calls.solver.name].append(runner.run(trial).final.time)
                ended_at = stopwatch.second_run_from or time.perf_counter()
                trials[workload, trial.calls.solver.name].append(ended_at - stopwatch.ready_at)
                if stopwatch.searched_from:
                    bounds[workload].append(stopwatch.ready_at - stopwatch.searched_from)
    # The median over seeds leaves out the first, which pays for loading the kernels.
    print("   ms  trial  bound")
    for (workload, solver), seconds in solves.items():
        solve, bound = median(seconds), median(bounds[workload] or [0])
        trial = median(trials[workload, solver])
        print(
            f"{1e3 * solve:5.0f}  {trial / solve:5.1f}  {bound / solve:5.1f}  {solver}: {workload}"
        )
