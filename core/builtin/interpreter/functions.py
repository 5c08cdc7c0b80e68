"""The bot's tools as Python functions."""

from __future__ import annotations

import keyword
import re
from dataclasses import dataclass
from typing import Any

from core.llm import BaseTool

PYTHON_TYPES = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "array": "list",
    "object": "dict",
    "null": "None",
}


@dataclass
class Function:
    name: str
    tool: str
    parameters: dict[str, str]
    """From the name in Python to the one in the tool's schema, in the order of the signature."""
    lists: list[str]
    """The parameters that take a list, and so take a DataFrame as its rows."""
    signature: str
    doc: str

    @classmethod
    def of(cls, tool: BaseTool) -> Function:
        schemas = {
            key: schema if isinstance(schema, dict) else {}
            for key, schema in (tool.parameters.get("properties") or {}).items()
        }
        required = tool.parameters.get("required") or ()
        keys = list(schemas)  # As declared, since a plugin's own examples pass them by position.
        shown, doc = [], [tool.description.strip()]
        for key in keys:
            default = "" if key in required else f" = {schemas[key].get('default')!r}"
            shown.append(f"{identifier(key)}: {_type_of(schemas[key])}{default}")
            if about := schemas[key].get("description"):
                doc.append(f"{identifier(key)}: {about}")
        return cls(
            identifier(tool.name),
            tool.name,
            {identifier(key): key for key in keys},
            [key for key in keys if schemas[key].get("type") == "array"],
            f"{identifier(tool.name)}({', '.join(shown)})",
            "\n".join(doc),
        )

    def stub(self, *, with_doc: bool) -> str:
        lines = self.doc.splitlines() if with_doc else []
        return "\n".join([f"def {self.signature}: ...", *(f"    # {line}" for line in lines)])


def identifier(name: str) -> str:
    name = re.sub(r"\W|^(?=\d)", "_", name)
    return f"{name}_" if keyword.iskeyword(name) else name


def _type_of(schema: Any) -> str:
    if not isinstance(schema, dict):
        return "Any"
    if choices := schema.get("enum"):
        return f"Literal{choices!r}"
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return " | ".join(dict.fromkeys(map(_type_of, options)))
    kind = schema.get("type")
    if kind == "array" and _type_of(schema.get("items")) == "dict":
        return "DataFrame | list[dict]"
    kinds = kind if isinstance(kind, list) else [kind]
    return " | ".join(PYTHON_TYPES.get(str(each), "Any") for each in kinds)
