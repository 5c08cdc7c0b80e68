"""Repairing hand-written schemas. A provider refuses every request that offers a tool with a faulty one."""

from typing import Any

_TYPES = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
    "none": "null",
}
_TYPES |= {name: name for name in _TYPES.values()}


def repaired(schema: Any) -> Any:
    """A copy with JSON Schema's own words for what its author meant. An unknown type allows any value."""
    if isinstance(schema, type | str):
        schema = {"type": schema}
    if not isinstance(schema, dict):
        return schema
    result = {key: _listed(value) for key, value in schema.items()}
    if "type" in result:
        _repair_type(result)
    _repair_required(result)
    if isinstance(properties := result.get("properties"), dict):
        result["properties"] = {name: repaired(each) for name, each in properties.items()}
    if "items" in result or result.get("type") == "array":
        result["items"] = repaired(result.get("items", {}))
    for key in ("anyOf", "oneOf", "allOf"):
        if isinstance(result.get(key), list):
            result[key] = list(map(repaired, result[key]))
    return result


def _repair_type(schema: dict[str, Any]) -> None:
    given = schema["type"]
    names = [
        getattr(each, "__name__", str(each)).lower()
        for each in (given if isinstance(given, list) else [given])
    ]
    if all(name in _TYPES for name in names):
        schema["type"] = [_TYPES[name] for name in names] if isinstance(given, list) else _TYPES[names[0]]
    else:
        del schema["type"]


def _repair_required(schema: dict[str, Any]) -> None:
    """It is a list of names on the object, and not a flag on each property."""
    given, properties = schema.pop("required", None), schema.get("properties")
    names = given if isinstance(given, list) else [given] if isinstance(given, str) else []
    for name, each in properties.items() if isinstance(properties, dict) else ():
        if isinstance(each, dict) and each.get("required") is True and name not in names:
            names = [*names, name]
    if names or given == []:
        schema["required"] = names


def _listed(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return list(value) if isinstance(value, tuple) else value
