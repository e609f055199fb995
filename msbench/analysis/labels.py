"""Short names for configurations: a plugin's name, and the parameters that tell it from others."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from msbench.store.results import Row


def labeller(rows: list[Row], kind: str) -> Callable[[Row], str]:
    """Labels for the `kind` ("problem", "data", "solver" or "stop") of each of these rows."""
    prefix = f"{kind}."
    seen: dict[tuple[Any, str], set[str]] = defaultdict(set)
    for row in {row.get("label") or id(row): row for row in rows}.values():
        for key, value in row.items():
            if key.startswith(prefix):
                seen[row.get(kind), key].add(repr(value))
    shown: dict[Any, list[str]] = defaultdict(list)
    for (name, key), values in seen.items():
        if len(values) > 1 or key == "data.path":
            shown[name].append(key)

    def label(row: Row) -> str:
        name = row.get(kind)
        settings = (
            f"{key.removeprefix(prefix) if name else key}={_text(row[key])}"
            for key in shown[name]
            if row.get(key) is not None
        )
        return " ".join(filter(None, [name, *settings]))

    return label


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
