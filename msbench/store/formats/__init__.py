"""The formats of the results file, and the steps from each to the next.

To add a format, write its schema and a step that copies the previous format into it, and name both
here. A step writes plain SQL and JSON, so that later changes to the records cannot alter it.
"""

from collections.abc import Callable
from sqlite3 import Connection

from msbench.store.formats import format_2, from_1_to_2

APPLICATION_ID = int.from_bytes(b"msbn")
CURRENT = 2
SCHEMAS = {2: format_2.SCHEMA}
#: For each older format, what copies a file of it into an empty file of the next format.
STEPS: dict[int, Callable[[Connection, Connection], None]] = {1: from_1_to_2.copy}
