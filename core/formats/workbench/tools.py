"""A metric or a summarizer as a tool for the model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from core.formats.workbench.config import Kind
from core.formats.worker_plugins import WorkerTool, legal_name

DEFAULT_RATIO = 0.2

_TEXT = {"type": "string"}
_FIXED: dict[Kind, dict[str, Any]] = {
    "metric": {
        "batch": {
            "type": "array",
            "items": {"type": "array", "items": _TEXT, "minItems": 2, "maxItems": 2},
            "description": "Pairs of texts, each [hypothesis, reference].",
        }
    },
    "summarizer": {
        "batch": {"type": "array", "items": _TEXT, "description": "The texts to summarize."},
        "ratio": {
            "type": "number",
            "exclusiveMinimum": 0,
            "exclusiveMaximum": 1,
            "default": DEFAULT_RATIO,
            "description": "The length of a summary, as a share of its text's.",
        },
    },
}
_PURPOSE = {
    "metric": "Score texts against references with the metric {}. Returns a score for each pair.",
    "summarizer": "Summarize texts with {}. Returns a summary for each.",
}
_KEYWORDS = {
    *("type", "description", "default", "enum", "const", "format", "pattern", "minLength", "maxLength"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "anyOf", "allOf", "oneOf"),
    *("items", "prefixItems", "minItems", "maxItems", "uniqueItems", "properties", "required"),
    *("additionalProperties", "$ref"),
}
"""Plugins add others for Summary Workbench's forms, such as `textarea`, and providers refuse those."""


def tool_of(
    kind: Kind, title: str, metadata: Mapping[str, Any], schema: Mapping[str, Any], name: str
) -> WorkerTool:
    """`schema` is pydantic's, of version 1 or 2, for its arguments."""
    fixed = _FIXED[kind]
    extra = {
        argument: {key: value for key, value in own.items() if key in _KEYWORDS}
        for argument, own in schema.get("properties", {}).items()
        if argument not in fixed
    }
    parameters = {
        "type": "object",
        "properties": fixed | extra,
        "required": ["batch", *(argument for argument in schema.get("required", ()) if argument in extra)],
        **{key: schema[key] for key in ("$defs", "definitions") if key in schema},
    }
    facts = "; ".join(f"{key}: {value}" for key, value in metadata.items())
    description = _PURPOSE[kind].format(title) + (facts and f" ({facts})")
    return WorkerTool(kind, description, parameters, shown_as=legal_name(name.lower()))
