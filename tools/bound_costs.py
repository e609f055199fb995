"""Measure a certified bound's time over our fastest solve's, on each workload of `speed`."""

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


class Stopwatch(ThreadLimiter):
    """Times the search for an instance's bound, which comes before its first trial."""

    started = seconds = None

    def begin(self, phase):
        super().begin(phase)
        if phase == Phase.SETUP:
            self.started = self.seconds = None
        elif phase == Phase.REFERENCE and self.started is None:
            self.started = time.perf_counter()

    def instance_built(self, bounds):
        self.seconds = self.started and time.perf_counter() - self.started


if __name__ == "__main__":
    bounds, solves = defaultdict(list), defaultdict(list)
    with ExitStack() as cleanup:
        stopwatch = Stopwatch(cleanup, 1)
        runner = Runner(stopwatch, {})
        for trial in make_plan(experiment.read(["experiment=speed"], {})).trials():
            if trial.calls.solver.name not in PEERS:
                workload = trial.configuration.label.plain.partition(" solver=")[0]
                solves[workload, trial.calls.solver.name].append(runner.run(trial).final.time)
                if stopwatch.seconds:
                    bounds[workload].append(stopwatch.seconds)
    # The median over seeds leaves out the first, which pays for loading the kernels.
    for workload, seconds in bounds.items():
        fastest = min(median(times) for (own, _), times in solves.items() if own == workload)
        print(f"{median(seconds) / fastest:5.1f}  {workload}")
