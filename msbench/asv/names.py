"""The names and titles under which asv files configurations. A name never changes hands."""

import html
import re

from msbench.identity.hashing import digest
from msbench.model.configuration import Configuration
from msbench.model.identities import Label

#: asv drops results whose version differs, so this changes only if the numbers change meaning.
VERSION = "1"


def short_name(label: Label) -> str:
    """Give the usual name, which depends on the label alone. Long labels can share one."""
    return f"{_words(label)}_{digest(label.plain)[:4]}"


def unique_name(label: Label) -> str:
    """Give the name for a configuration whose short name belongs to another."""
    return f"{_words(label)}_{digest(label.by_content)[:16]}"


def title(configuration: Configuration, quantity: str) -> str:
    """Write a title as HTML. asv's grid shows only its first words."""
    solver, problem = configuration.variant.solver.name, configuration.workload.problem.name
    return html.escape(f"{solver} on {problem}, {quantity}: {configuration.label.plain}")


def _words(label: Label) -> str:
    words = re.sub(r"\b(problem|data|solver|stop)[.=]", "", label.plain)
    return re.sub(r"[^0-9A-Za-z]+", "_", words)[:70].strip("_")
