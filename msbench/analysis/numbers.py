"""Numbers as people read them, alike in the terminal, the report and papers."""

import math
from collections import Counter
from typing import Any


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def digits(value: float) -> str:
    """A ratio, to three digits."""
    if not math.isfinite(value):
        return "-"
    return (
        f"{value:,.{2 if value < 9.995 else 1 if value < 99.95 else 0}f}"
        if value < 1e7
        else f"{value:.1e}"
    )


def duration(seconds: float) -> str:
    """Three digits and a unit."""
    if not math.isfinite(seconds):
        return "miss"
    units = (("s", 1), ("ms", 1e-3), ("µs", 1e-6))
    unit, size = next(((u, s) for u, s in units if seconds >= 0.9995 * s), units[-1])
    return f"{digits(seconds / size)} {unit}"


def number(value: float) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"


def measured(claim: dict[str, Any]) -> str:
    low, high = claim["interval"]
    return number(claim["measured"]) + (
        "" if math.isnan(low) else f" [{number(low)}, {number(high)}]"
    )


def accepted(claim: dict[str, Any]) -> str:
    low, high = claim["low"], claim["high"]
    if math.isfinite(low) and math.isfinite(high):
        return number(low) if low == high else f"{number(low)} to {number(high)}"
    return (
        f"≥ {number(low)}"
        if math.isfinite(low)
        else f"≤ {number(high)}"
        if math.isfinite(high)
        else "-"
    )


def verdict_counts(claims: list[dict[str, Any]]) -> str:
    counts = Counter(claim["verdict"] for claim in claims)
    return ", ".join(f"{verdict}: {count}" for verdict, count in counts.items())
