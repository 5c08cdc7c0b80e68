"""What host and worker say to each other. A frame is two lengths, a JSON object, and the bytes it refers to.

{"id": 1, "call": "name", "arguments": {...}}    either side; a worker adds "during": the host's call
{"id": 1, "result": ...}
{"id": 1, "error": "...", "traceback": "...", "missing": "a module" or null}
{"cancel": 1}                                    host to worker
"""

from __future__ import annotations

import json
import struct
from dataclasses import dataclass, field
from typing import Any, Callable, Mapping

HEADER = struct.Struct("!II")
LARGEST_JSON = 32 * 2**20
LARGEST_BYTES = 512 * 2**20
TAG = "$roost"


@dataclass(frozen=True)
class Table:
    """A data frame outside a worker. The host passes it on, and never parses it."""

    data: bytes = field(repr=False)
    format: str = "arrow"
    """Or "csv", for a user's file and for an environment that has no pyarrow."""
    preview: str = ""


def encode(message: dict[str, Any], convert: Callable[[Any], Any] = str) -> bytes:
    """`convert` turns any other value into one that can cross. Raises ValueError if it is too large."""
    blobs = bytearray()

    def pack(value: Any) -> Any:
        if value is None or isinstance(value, (str, int, float)):
            return value
        if isinstance(value, (list, tuple, set, frozenset)):
            return [pack(item) for item in value]
        if isinstance(value, Mapping):
            items = {str(key): pack(item) for key, item in value.items()}
            return {TAG: "dict", "items": list(items.items())} if TAG in items else items
        if isinstance(value, (bytes, bytearray)):
            blobs.extend(value)
            return {TAG: "bytes", "start": len(blobs) - len(value), "end": len(blobs)}
        if isinstance(value, Table):
            return {TAG: "table", "data": pack(value.data), "format": value.format, "preview": value.preview}
        return pack(convert(value))

    text = json.dumps(pack(message), separators=(",", ":")).encode()
    check_size(len(text), len(blobs))
    return b"".join((HEADER.pack(len(text), len(blobs)), text, blobs))


def decode(text: bytes, blobs: bytes) -> Any:
    def unpack(value: dict[str, Any]) -> Any:
        kind = value.get(TAG)
        if kind == "bytes":
            return blobs[value["start"] : value["end"]]
        if kind == "table":
            return Table(bytes(memoryview(value["data"])), str(value["format"]), str(value["preview"]))
        return dict(value["items"]) if kind == "dict" else value

    return json.loads(text, object_hook=unpack if TAG.encode() in text else None)


def check_size(text: int, blobs: int) -> None:
    if text > LARGEST_JSON or blobs > LARGEST_BYTES:
        raise ValueError(f"a value of {(text + blobs) >> 20} MB is too large to pass on; write it to a file")


def map_tables(value: Any, change: Callable[[Table], Any]) -> Any:
    """A copy of a value, with each table in it replaced."""
    if isinstance(value, Table):
        return change(value)
    if isinstance(value, (list, tuple)):
        return [map_tables(item, change) for item in value]
    if isinstance(value, dict):
        return {key: map_tables(item, change) for key, item in value.items()}
    return value
