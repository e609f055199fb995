"""What a certified bound costs on the workloads of the study `speed`, in our fastest solves."""

import time
from collections import defaultdict
from contextlib import ExitStack
from statistics import median

from msbench.config import experiment
from msbench.plan.grid import make_plan
from msbench.schedule.clusters.inline import Threads
from msbench.trial.runner import Runner
from msbench.trial.watch import Phase
from msbench_studies.speed import PEERS


class Stopwatch(Threads):
    """Times the search for an instance's bound, which comes before its first trial."""

    started = seconds = None

    def begin(self, phase):
        super().begin(phase)
        if phase == Phase.SETUP:
            self.started = self.seconds = None
        elif phase == Phase.REFERENCE and self.started is None:
            self.started = time.perf_counter()

    def built(self, bounds):
        self.seconds = self.started and time.perf_counter() - self.started


if __name__ == "__main__":
    bounds, solves = defaultdict(list), defaultdict(list)
    with ExitStack() as cleanup:
        watch = Stopwatch(cleanup, 1)
        runner = Runner(watch)
        for trial in make_plan(experiment.read(["experiment=speed"], {})).trials().values():
            if trial.solver.name not in PEERS:
                workload = trial.label.partition(" solver=")[0]
                solves[workload, trial.solver.name].append(runner.run(trial).final.time)
                if watch.seconds:
                    bounds[workload].append(watch.seconds)
    # The median over seeds leaves out the first, which pays for loading the kernels.
    for workload, seconds in bounds.items():
        fastest = min(median(times) for (own, _), times in solves.items() if own == workload)
        print(f"{median(seconds) / fastest:5.1f}  {workload}")
