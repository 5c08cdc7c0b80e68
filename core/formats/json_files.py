"""JSON files that hold one object, as manifest.json and schema.json do."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from core.base.errors import RoostError
from core.base.fences import fence_advice, without_fence
from core.base.files import read_text

_STRING = r"""(?:"((?:[^"\\\n]|\\.){1,200})"|['“”‘’＂]([^'"“”‘’＂\n]{1,200})['"“”‘’＂]|\b([\w-]{1,200}))"""
_PAIR = rf"{_STRING}\s*[:：=]\s*(?={_STRING})"
_COMMENT = r"(?m)^[ \t]*(//|#).*|(?<=[\s{,])/\*[^*]{0,500}\*/"


def read_object(path: Path) -> dict[str, Any]:
    """Empty when there is no such file. Raises RoostError."""
    try:
        return parse_object(read_text(path), path) if path.is_file() else {}
    except OSError as error:
        raise RoostError(f"{path} cannot be read: {error.strerror}.") from None


def parse_object(text: str, path: Path) -> dict[str, Any]:
    """Raises RoostError."""
    text = without_fence(text)
    try:
        value = json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        raise RoostError(
            f"{path}, line {error.lineno}: invalid JSON: {error.msg}. {_advice(error)}"
        ) from None
    if not isinstance(value, dict):
        raise RoostError(f"{path}: expected a JSON object, in braces.")
    return value


def fields_of(schema: Any) -> dict[str, dict[str, Any]]:
    """The fields of a plugin's settings schema. Whatever is not an object is left out."""
    return {k: v for k, v in schema.items() if isinstance(v, dict)} if isinstance(schema, dict) else {}


def legible_pairs(data: bytes) -> dict[str, str]:
    """The keys and plain values that can be made out in a file that is not valid. The outermost one wins."""
    text = re.sub(_COMMENT, "", data.decode(json.detect_encoding(data), "replace"))
    pairs, depth, position = [], 0, 0
    for found in re.finditer(_PAIR, text):
        depth += text.count("{", position, found.start()) - text.count("}", position, found.start())
        key, value = (_unescaped(each) for each in found.groups() if each)
        position = found.start()
        if "\ufffd" not in value:
            pairs.append((depth, key, value))
    pairs.sort(key=lambda pair: pair[0])
    return {key: value for _, key, value in reversed(pairs)}


def _unescaped(text: str) -> str:
    try:
        return str(json.loads(f'"{text}"'))
    except ValueError:
        return text


def _advice(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip()[-1:], error.doc[error.pos :]
    if rest.startswith(("//", "/*", "#")):
        return "Remove the comment."
    if re.match(r",\s*[]}]", rest) or re.match(r",[]}]", before + rest):  # Where depends on the Python.
        return "Remove the comma after the last item."
    if rest.startswith(tuple("'“”，：")):
        return "Use plain double quotes, commas and colons."
    return fence_advice(error.doc) or "Fix that line."
