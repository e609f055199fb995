"""The version of msbench's own measuring code, which is part of every protocol."""

import ast
from functools import cache
from pathlib import Path

from msbench.identity.hashing import digest, file_digest

_ROOT = Path(__file__).parents[1]
_MEASURING_CODE = (
    "trial/**/*.py",
    "sandbox/*.py",
    "jit/*.py",
    "model/measurement.py",
    "plugins/chosen.py",
    "plugins/contract.py",
)


@cache
def harness_digest() -> str:
    """Hash the code that times and scores, without its comments, docstrings and formatting."""
    paths = sorted(path for pattern in _MEASURING_CODE for path in _ROOT.glob(pattern))
    shims = sorted(_ROOT.glob("trial/guests/shims/msbench.*"))
    return digest(*(_syntax(path.read_bytes()) for path in paths), *map(file_digest, shims))


def _syntax(source: bytes) -> str:
    tree = ast.parse(source)
    _drop_docstrings(tree)
    return ast.dump(tree, annotate_fields=False)


def _drop_docstrings(scope: ast.Module | ast.ClassDef | ast.FunctionDef) -> None:
    if ast.get_docstring(scope, clean=False) is not None:
        del scope.body[0]
    for statement in scope.body:
        if isinstance(statement, (ast.ClassDef, ast.FunctionDef)):
            _drop_docstrings(statement)
