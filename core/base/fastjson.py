"""JSON through orjson. The standard library stands in where that is missing, or refuses half an emoji."""

import json
import re
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import partial
from typing import Any

from core.base.text import fix_surrogates

try:
    import orjson
except ImportError:
    HAS_ORJSON = False
else:
    HAS_ORJSON = True

Json = dict[str, Any]

PRUNED_DEPTH = 200


class EncodedArray:
    """An array whose items are JSON already, so that `dumps` only has to join them."""

    __slots__ = ("parts",)

    def __init__(self, parts: list[bytes]) -> None:
        """Each part is one or more items, as `array_items` gives them."""
        self.parts = parts

    def json(self) -> bytes:
        return b"[%s]" % b",".join(self.parts)

    def __iter__(self) -> Iterator[Any]:
        return iter(loads(self.json()))


def loads(data: str | bytes, *, keep_halves: bool = False) -> Any:
    """Halves of surrogate pairs are replaced unless they are kept. Raises ValueError for what is not JSON.

    Of a document that is too deep to parse, what lies below `PRUNED_DEPTH` is read as null.
    """
    if HAS_ORJSON:
        try:
            return orjson.loads(data)
        except orjson.JSONDecodeError:
            pass
    text = data if isinstance(data, str) else data.decode(errors="replace")
    try:
        return _decode_slowly(text, keep_halves)
    except RecursionError:
        return _decode_slowly(_pruned(text), keep_halves)


def _decode_slowly(text: str, keep_halves: bool) -> Any:
    value = json.loads(text)
    return value if keep_halves else json.loads(fix_surrogates(json.dumps(value, ensure_ascii=False)))


def _pruned(text: str) -> str:
    kept, start, depth = [], 0, 0
    for token in re.finditer(r'"(?:[^"\\]++|\\.)*+"?|([\[{])|([\]}])', text, re.S):
        if token[1] and (depth := depth + 1) == PRUNED_DEPTH + 1:
            kept.append(f"{text[start : token.start()]}null")
            start = len(text)
        elif token[2] and (depth := depth - 1) == PRUNED_DEPTH:
            start = token.end()
    return "".join(kept) + text[start:]


def dumps(value: Any) -> bytes:
    """What JSON has no form for is written as its `str()`."""
    # A copy: orjson leaves 4 KB of spare room in even the shortest result, and many results are kept.
    return bytes(memoryview(_encode(value)))


def array_items(values: list[Any]) -> bytes:
    """The JSON of a list, without its brackets."""
    return _encode(values)[1:-1]


def as_text(value: Any) -> str:
    return _encode(value).decode()


def _encode(value: Any) -> bytes:
    if HAS_ORJSON:
        try:
            return orjson.dumps(value, _for_orjson)
        except orjson.JSONEncodeError:
            pass
    return _encode_slowly(value).encode()


def _for_orjson(value: Any) -> Any:
    return orjson.Fragment(value.json()) if isinstance(value, EncodedArray) else str(value)


def _encode_slowly(value: Any) -> str:
    encode = partial(json.dumps, ensure_ascii=False, separators=(",", ":"), default=_for_json, skipkeys=True)
    text = encode(value)
    if "NaN" in text or "Infinity" in text:  # They are no JSON, and SQLite refuses them. orjson writes null.
        text = encode(json.loads(text, parse_constant=lambda _: None))
    return fix_surrogates(text)


def _for_json(value: Any) -> Any:
    """A dataclass is an object here too, as it is for orjson."""
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return list(value) if isinstance(value, EncodedArray) else str(value)
