"""Between the values that plugins use and those that can cross."""

from __future__ import annotations

import dataclasses
import io
import json
import sys
from enum import Enum
from importlib import import_module
from typing import Any, Callable

from .wire import Table

PREVIEW_ROWS = 10
PREVIEW_COLUMNS = 30
PREVIEW_CELL = 200


def is_frame(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def simplify(value: Any) -> Any:
    """One step from a value that JSON has no form for towards one that it has."""
    if is_frame(value):
        return to_table(value)
    if isinstance(value, type):
        return str(value)
    if isinstance(value, Enum):
        return value.value
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    for method in ("model_dump", "to_dict", "tolist", "isoformat"):
        if callable(getattr(value, method, None)):
            simpler = getattr(value, method)()
            if type(simpler) is not type(value):
                return simpler
    return str(value)


def to_text(value: Any, convert: Callable[[Any], Any] = simplify) -> str:
    """For the model. `convert` is given what JSON has no form for."""
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value, ensure_ascii=False, default=convert)
    except TypeError:  # Keys that JSON has no form for.
        return str(value)


def to_table(frame: Any) -> Table:
    try:
        return Table(_as_arrow(frame), "arrow", preview(frame))
    except (ImportError, ValueError, TypeError, OverflowError, NotImplementedError):
        # No pyarrow, or what Arrow refuses, such as two columns of one name.
        return Table(frame.to_csv(index=False).encode(errors="replace"), "csv", preview(frame))


def to_frame(table: Table) -> Any:
    pandas = import_module("pandas")
    if table.format == "csv":
        return pandas.read_csv(io.BytesIO(table.data))
    # A copy, because Arrow's memory is read-only and plugins change their arguments.
    return import_module("pyarrow").ipc.open_stream(table.data).read_pandas().copy()


def preview(frame: Any) -> str:
    rows, columns = frame.shape
    head = frame.head(PREVIEW_ROWS).to_string(max_cols=PREVIEW_COLUMNS, max_colwidth=PREVIEW_CELL)
    more = f"\n... and {rows - PREVIEW_ROWS} more rows" if rows > PREVIEW_ROWS else ""
    return f"{rows} rows, {columns} columns\n{head}{more}"


def _as_arrow(frame: Any) -> bytes:
    arrow = import_module("pyarrow")
    try:
        table = arrow.Table.from_pandas(frame)
    except (arrow.ArrowInvalid, arrow.ArrowTypeError):  # A column of mixed types crosses as text.
        mixed = {name: "string" for name, kind in frame.dtypes.items() if kind.kind == "O"}
        table = arrow.Table.from_pandas(frame.astype(mixed))
    sink = io.BytesIO()
    with arrow.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()
