"""Made-up trial records, for tests of the analysis whose truth must be known."""

import math
from functools import cache
from itertools import count

from msbench.analysis.lookup import Rankings
from msbench.analysis.names import Names
from msbench.analysis.summaries import summarise
from msbench.analysis.tables import tabulate
from msbench.model.configuration import Budget, Conditions, Configuration, RankingChoice
from msbench.model.identities import Choice, Label, Machine, Protocol, Sweep, Variant, Workload
from msbench.model.measurement import Checkpoint
from msbench.model.record import Provenance, TrialRecord
from msbench.model.status import Status
from msbench.store.packing import pack_final

NUMBERS = count(1)
SWEEP = Sweep("sweep", 1, None, "")


def choice(kind, name, **values):
    parameters = {f"{kind}.{key}": value for key, value in values.items()}
    text = " ".join([f"{kind}={name}", *(f"{key}={value}" for key, value in parameters.items())])
    return Choice(name, parameters, Label(text, text, text), {}, "", "code", "libraries")


@cache
def configuration(solver, size, setting, rank, margin):
    ranking = RankingChoice(rank, margin, rank not in ("time", "near_best", "recovery"))
    protocol = Protocol("protocol", 1e-6, None, 1, 1, 0.0625, None, "harness")
    return Configuration(
        Workload(f"size {size}", choice("problem", "p"), choice("data", "d", n=size), True),
        Variant(f"{solver} {setting}", choice("solver", solver, x=setting)),
        Conditions(protocol, Budget(60, None, None, 30), ranking, Label("", "", "")),
    )


@cache
def provenance(cpu):
    return Provenance(Machine(cpu, "host"), None, {}, (), ())


def record(
    solver, seed, time, size=1, setting=0, status="solved", steps=10, cpu="A", rank="time",
    margin=1e-3, objective=math.nan, **metrics,
):  # fmt: skip
    columns, packed = pack_final(Checkpoint(steps, time, time, objective, math.nan, 1.0, metrics))
    return TrialRecord(
        number=next(NUMBERS),
        sweep=SWEEP,
        configuration=configuration(solver, size, setting, rank, margin),
        seed=seed,
        instance=f"size {size}-{seed}",
        status=Status(status),
        message="",
        columns=columns,
        packed=packed,
        bound=None,
        peak_memory=None,
        counts_steps=True,
        method="",
        disturbed=False,
        provenance=provenance(cpu),
        finished_at="",
        superseded=False,
    )


def tables_of(records, traces=None):
    return tabulate(records, Names(records), Rankings(), lambda _: traces)


def summaries_of(records):
    return summarise(tables_of(records), Names(records))
