"""The name and title under which asv files a configuration."""

import html
import re

from msbench.plugins.fingerprint import digest

#: asv drops results whose version differs, so this changes only if the numbers change meaning.
VERSION = "1"


def identifier(label: str) -> str:
    """It depends on the configuration alone, so it survives any change to the rest of a suite."""
    words = re.sub(r"\b(problem|data|solver|stop)[.=]", "", label)
    return f"{re.sub(r'[^0-9A-Za-z]+', '_', words)[:70].strip('_')}_{digest(label)[:4]}"


def title(solver: str, problem: str, quantity: str, label: str) -> str:
    """As HTML. asv's grid shows only the first words."""
    return html.escape(f"{solver} on {problem}, {quantity}: {label}")
