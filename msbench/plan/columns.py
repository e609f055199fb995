"""Check, before any work starts, that the columns which a sweep ranks by and plots can exist."""

import re

from msbench.config import settings
from msbench.config.settings import Rate, Stop
from msbench.errors import InputError, unknown
from msbench.identity import code
from msbench.model.call import Call
from msbench.model.columns import HARNESS_METRICS, LEADING_COLUMNS, SCORE_COLUMNS, TRAILING_COLUMNS
from msbench.plugins.registry import Registry


def check_rank(name: str, calls: list[Call], registry: Registry) -> None:
    """Refuse a `rank` that is no ranking, no fixed column and no metric of these plugins.

    Metrics are known only once a trial has run. But a plugin cannot report one whose name, or at
    least its beginning, occurs nowhere in its code or its arguments.
    """
    known = [*registry.names("ranking"), *SCORE_COLUMNS, "peak_memory", *HARNESS_METRICS]
    if name in known:
        return
    if name in (*LEADING_COLUMNS, *TRAILING_COLUMNS, "status", "message"):
        raise InputError(f"rank={name}: that column is no score. For a metric, give metric.{name}.")
    text = b"\n".join(_text_of(part, registry) for call in calls for part in call.with_parts())
    metric = name.removeprefix("metric.")
    beginning = re.sub(r"(?<=_)[^_]*$|[\d.]+$", "", metric) or metric
    if not _occurs(metric, text) and not _occurs(beginning, text):
        quoted = re.findall(rb"\[\"(\w+)\"\] =", text)
        raise unknown("rank", name, [*known, *(word.decode() for word in quoted)])


def check_rates(rates: list[Rate], calls: list[Call]) -> None:
    """Refuse a slope against a key that the sweep does not have."""
    known = {f"stop.{name}" for name in settings.schema(Stop)}
    known |= {f"{call.address.kind}.{name}" for call in calls for name in call.all_arguments()}
    for rate in rates:
        if rate.against not in known:
            raise unknown("key in rates.against", rate.against, known)


def _occurs(word: str, text: bytes) -> bool:
    """Whether a word stands in a text, other than as the start of a longer word or of a phrase."""
    return re.search(re.escape(word.encode()) + rb"(?!\w| \w)", text) is not None


def _text_of(call: Call, registry: Registry) -> bytes:
    key = call.address.kind, call.name
    closures = map(code.module_closure, registry.fingerprint(*key).modules)
    sources = [source.content for closure in closures for source in closure.sources.values()]
    return b"\n".join([*sources, registry.pickles.get(key, b""), repr(call.arguments).encode()])
