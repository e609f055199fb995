"""The record of a trial that goes into no results folder, so that a ranking can judge it."""

from msbench.identity import ids
from msbench.model.identities import Machine, Sweep
from msbench.model.measurement import Measurement
from msbench.model.record import Provenance, TrialRecord
from msbench.model.trial import Trial
from msbench.store.packing import pack_final

_NO_SWEEP = Sweep(id="", number=0, commit=None, started="")


def unstored_record(trial: Trial, measurement: Measurement, machine: Machine) -> TrialRecord:
    workload = trial.configuration.workload
    is_seeded = workload.takes_seed or measurement.drew_from_globals
    columns, packed = pack_final(measurement.final)
    return TrialRecord(
        number=0,
        sweep=_NO_SWEEP,
        configuration=trial.configuration,
        seed=trial.seed,
        instance=ids.instance_id(workload.id, trial.seed if is_seeded else None),
        status=measurement.status,
        message=measurement.message,
        columns=columns,
        packed=packed,
        bound=measurement.bound,
        peak_memory=measurement.peak_memory,
        counts_steps=measurement.counts_steps,
        method=measurement.method,
        disturbed=measurement.disturbed,
        provenance=Provenance(machine, commit=None, versions={}, plugins=(), references=()),
        finished_at="",
        superseded=False,
    )
