"""JSON through orjson, with broken surrogate pairs mended where orjson would refuse them."""

import json
from dataclasses import fields, is_dataclass
from typing import Any

import orjson

from core.base.text import mend

Json = dict[str, Any]


def loads(data: str | bytes) -> Any:
    """Raises ValueError for what is not JSON."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        text = data if isinstance(data, str) else data.decode(errors="replace")
        return json.loads(_encode_slowly(json.loads(text)))


def dumps(value: Any) -> bytes:
    """What JSON has no form for is written as its `str()`."""
    try:
        # A copy: orjson leaves 4 KB of spare room in even the shortest result, and many results are kept.
        return bytes(memoryview(orjson.dumps(value, default=str)))
    except orjson.JSONEncodeError:
        return _encode_slowly(value)


def _encode_slowly(value: Any) -> bytes:
    return mend(json.dumps(value, ensure_ascii=False, default=_plain, skipkeys=True)).encode()


def _plain(value: Any) -> Any:
    """A dataclass is an object here too, as it is for orjson."""
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return str(value)
