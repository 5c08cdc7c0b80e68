"""manifest.json and schema.json. Both are optional."""

from __future__ import annotations

import json
from typing import Any

from core.base.errors import RoostError
from core.base.logs import log
from core.formats.contract import LoadError, Manifest
from core.formats.source import Source


def read_manifest(source: Source) -> Manifest:
    try:
        fields = _read_object(source, "manifest.json")
    except RoostError as error:
        log.warning("the manifest is ignored", plugin=source.folder.name, error=str(error))
        fields = {}
    schema = _read_object(source, "schema.json")
    return Manifest(
        plugin_id=str(fields.get("plugin_id") or source.folder.name),
        display_name=str(fields.get("display_name") or ""),
        version=str(fields.get("version") or ""),
        description=str(fields.get("description") or ""),
        enabled=not source.bundled or fields.get("enabled", True),
        defaults=_defaults(schema),
        secret_keys=_sensitive_keys(schema),
        fields=fields,
    )


def _read_object(source: Source, name: str) -> dict[str, Any]:
    text = source.text(name).strip() if name in source.files else ""
    try:
        value = json.loads(text or "{}")
    except json.JSONDecodeError as error:
        raise LoadError(f"{source.folder / name}, line {error.lineno}: invalid JSON: {error.msg}.") from None
    if not isinstance(value, dict):
        raise LoadError(f"{source.folder / name}: expected a JSON object, in braces.")
    return value


def _fields(schema: Any) -> list[tuple[str, dict[str, Any]]]:
    return (
        [(key, field) for key, field in schema.items() if isinstance(field, dict)]
        if isinstance(schema, dict)
        else []
    )


def _defaults(schema: Any) -> dict[str, Any]:
    return {key: _default(field) for key, field in _fields(schema)}


def _default(field: dict[str, Any]) -> Any:
    default, options = field.get("default"), field.get("options")
    match field.get("type", "string"):
        case "section":
            return _defaults(field.get("fields"))
        case "switch":
            return default is True
        case "list" | "multi_select":
            return default if isinstance(default, list) else []
        case "enum" | "string" | "text" if options and isinstance(options, list):
            return default if default in options else options[0]
        case "json":
            return default or {}
        case "info":
            return None
    return default


def _sensitive_keys(schema: Any) -> set[str]:
    keys = {key for key, field in _fields(schema) if field.get("type") == "sensitive"}
    return keys.union(*(_sensitive_keys(field.get("fields")) for _, field in _fields(schema)))
