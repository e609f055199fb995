"""Store numbers as little-endian float64, which loses no digit and keeps NaN and infinity."""

import math
import struct
from collections.abc import Collection, Sequence

from msbench.model.columns import SCORE_COLUMNS
from msbench.model.measurement import Checkpoint, Trace

_SCORES = len(SCORE_COLUMNS)


def pack(numbers: Collection[float]) -> bytes:
    return struct.pack(f"<{len(numbers)}d", *numbers)


def pack_final(final: Checkpoint) -> tuple[tuple[str, ...], bytes]:
    """Give a trial's last checkpoint as a `TrialRecord` holds it."""
    names, packed = pack_trace((final,))
    return (*SCORE_COLUMNS, *names), packed


def pack_trace(trace: Trace) -> tuple[tuple[str, ...], bytes]:
    """Give the names of a trace's metrics, and its numbers. A metric that is absent is NaN."""
    names = tuple(dict.fromkeys(name for point in trace for name in point.metrics))
    numbers: list[float] = []
    for point in trace:
        numbers += [getattr(point, name) for name in SCORE_COLUMNS]
        numbers += [point.metrics.get(name, math.nan) for name in names]
    return names, pack(numbers)


def unpack_trace(names: Sequence[str], packed: bytes) -> Trace:
    points = struct.iter_unpack(f"<{_SCORES + len(names)}d", packed)
    return tuple(
        Checkpoint(
            int(steps), time, cpu, objective, bound, error, dict(zip(names, rest, strict=True))
        )
        for steps, time, cpu, objective, bound, error, *rest in points
    )
