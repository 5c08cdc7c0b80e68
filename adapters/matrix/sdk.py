"""What the adapter takes from mautrix, which needs help to be imported on Python 3.15."""

import sys
import typing
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any


@contextmanager
def _named_tuples_by_keyword() -> Iterator[None]:
    """mautrix 0.21 writes `NamedTuple("Name", field=type)`, a form that Python 3.15 has removed."""
    original: Any = typing.NamedTuple

    def named_tuple(name: str, fields: Any = (), /, **keywords: Any) -> Any:
        return original(name, fields or list(keywords.items()))

    vars(named_tuple).update(vars(original))  # So that it serves as a base class too.
    vars(typing)["NamedTuple"] = named_tuple
    try:
        yield
    finally:
        vars(typing)["NamedTuple"] = original


with _named_tuples_by_keyword() if sys.version_info >= (3, 15) else nullcontext():
    from mautrix.api import HTTPAPI, MediaPath, Method, Path, PathBuilder
    from mautrix.errors import MatrixConnectionError

__all__ = ["HTTPAPI", "MatrixConnectionError", "MediaPath", "Method", "Path", "PathBuilder"]
