"""JSON through orjson, with broken surrogate pairs mended where orjson would refuse them."""

import json
from dataclasses import fields, is_dataclass
from typing import Any

import orjson

from core.base.text import mend

Json = dict[str, Any]


class Encoded:
    """A value that is JSON already. `dumps` takes it as it is."""

    def __init__(self, json: bytes) -> None:
        self.json = json


def loads(data: str | bytes, *, keep_halves: bool = False) -> Any:
    """Raises ValueError for what is not JSON."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        value = json.loads(data if isinstance(data, str) else data.decode(errors="replace"))
        return value if keep_halves else json.loads(_encode_slowly(value))


def dumps(value: Any) -> bytes:
    """What JSON has no form for is written as its `str()`."""
    try:
        # A copy: orjson leaves 4 KB of spare room in even the shortest result, and many results are kept.
        return bytes(memoryview(orjson.dumps(value, default=_for_orjson)))
    except orjson.JSONEncodeError:
        return _encode_slowly(value).encode()


def as_text(value: Any) -> str:
    """As `dumps`, but a string."""
    try:
        return orjson.dumps(value, default=_for_orjson).decode()
    except orjson.JSONEncodeError:
        return _encode_slowly(value)


def _for_orjson(value: Any) -> Any:
    return orjson.Fragment(value.json) if isinstance(value, Encoded) else str(value)


def _encode_slowly(value: Any) -> str:
    return mend(json.dumps(value, ensure_ascii=False, default=_for_json, skipkeys=True))


def _for_json(value: Any) -> Any:
    """A dataclass is an object here too, as it is for orjson."""
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return loads(value.json) if isinstance(value, Encoded) else str(value)
