"""TaskWeaver and AWorld give a parameter's type as free text. Host and worker both use this."""

from __future__ import annotations

import re
from typing import Any

JSON_TYPES = {
    **dict.fromkeys(("str", "string", "text", "image"), "string"),
    **dict.fromkeys(("int", "integer"), "integer"),
    **dict.fromkeys(("float", "double", "number"), "number"),
    **dict.fromkeys(("bool", "boolean"), "boolean"),
    **dict.fromkeys(("none", "null"), "null"),
    **dict.fromkeys(("list", "tuple", "set", "sequence", "array"), "array"),
    **dict.fromkeys(("dict", "mapping", "object"), "object"),
}


def schema_of(kind: str, items: Any = None) -> dict[str, Any]:
    """A type that is not understood allows any value. `items` is a type or a schema, for a list's."""
    found = re.fullmatch(r"(?:typing\.)?(\w+)(?:\[(.*)])?", kind.strip().lower())
    outer, inner = (found[1], found[2] or "") if found else ("", "")
    if outer == "optional":
        return schema_of(inner, items)
    if JSON_TYPES.get(outer) != "array":
        return {"type": JSON_TYPES[outer]} if outer in JSON_TYPES else {}
    more = dict(items) if isinstance(items, dict) else {"type": items or inner}
    item = schema_of(str(more.pop("type", "")), more.pop("items", None))
    return {"type": "array", "items": {**more, **item}}
