"""The names of the columns of results. Parameters and metrics add to those listed here."""

from collections.abc import Collection, Mapping

LEADING_COLUMNS = ("problem", "data", "solver", "seed")
#: How the columns of parameters begin.
PARAMETER_PREFIXES = ("problem.", "data.", "solver.", "observer.", "stop.")
#: The numbers that every checkpoint has, in the order of its fields.
SCORE_COLUMNS = ("steps", "time", "cpu_time", "objective", "lower_bound", "error")
TRAILING_COLUMNS = (
    "label", "method", "bound", "peak_memory", "rank", "margin", "finished_at", "disturbed",
    "host", "cpu", "threads", "commit", "versions", "instance", "variant", "protocol", "sweep",
    "trial", "traceback", "output",
)  # fmt: skip
#: How many points of a path a solver has finished, if it takes them one at a time.
POINTS = "path_points"
#: The metrics that the harness adds to those of a convex problem, and all that it may add.
CONVEX_METRICS = ("excess", "gap", "null_objective", "upper_bound")
HARNESS_METRICS = (*CONVEX_METRICS, POINTS, "point_error", "setting", "time_min", "time_max")

_TAKEN = {
    *LEADING_COLUMNS, *SCORE_COLUMNS, *TRAILING_COLUMNS,
    "observer", "status", "message", POINTS, "point_error", "setting", "time_min", "time_max",
}  # fmt: skip


def as_columns(metrics: Mapping[str, float], also_taken: Collection[str] = ()) -> dict[str, float]:
    """Name a plugin's metrics. One whose name is another column's becomes `metric.NAME`."""
    columns = {}
    for name, value in metrics.items():
        is_taken = name in _TAKEN or name in also_taken or name.startswith(PARAMETER_PREFIXES)
        columns[f"metric.{name}" if is_taken else name] = float(value)
    return columns
