"""Make one measurement of the several that `stop.repeats` asks for."""

from dataclasses import replace

from msbench.model.measurement import Measurement


def combined(repeats: list[Measurement]) -> Measurement:
    """Keep the repeat whose time is the median, unless one ended badly: that one then counts."""
    for repeat in repeats:
        if not repeat.status.is_complete:
            return repeat
    if len(repeats) == 1:
        return repeats[0]
    ordered = sorted(repeats, key=lambda repeat: repeat.final.time)
    median = ordered[(len(ordered) - 1) // 2]
    ends = {"time_min": ordered[0].final.time, "time_max": ordered[-1].final.time}
    return replace(
        median,
        trace=(*median.trace[:-1], median.trace[-1].with_metrics(ends)),
        time_needed=max(repeat.time_needed for repeat in repeats),
    )
