"""Writes the JSON Schemas in schemas/, which editors use for completion: `python -m scripts.schemas`."""

from __future__ import annotations

import asyncio
import json
from pathlib import Path
from typing import Any

from docstring_parser import parse_from_object
from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from core.config import Config
from core.formats.workbench.config import ListFile, PluginFile
from core.loader.adapter_types import adapter_class, bundled_types
from core.provider.catalog import APIS, PRESETS

FOLDER = Path(__file__).resolve().parents[1] / "schemas"
DIALECT = "http://json-schema.org/draft-07/schema#"
"""The newest that the common TOML and YAML editors both read."""

Schema = dict[str, Any]


class AsWritten(GenerateJsonSchema):
    """Describes what a file may say, which is more than the types that it is read into."""

    def model_schema(self, schema: Any) -> Schema:
        described = super().model_schema(schema)
        for kind in reversed(schema["cls"].__mro__):
            if issubclass(kind, BaseModel) and kind is not BaseModel:
                for attribute in parse_from_object(kind).params:
                    if attribute.description and (own := described["properties"].get(attribute.arg_name)):
                        own["description"] = " ".join(attribute.description.split())
        return described

    def function_before_schema(self, schema: Any) -> Schema:
        """Our validators take one item for a list of it, and a number or a boolean for text."""
        described = super().function_before_schema(schema)
        if described.get("type") == "string":
            return {**described, "type": ["string", "number", "boolean"]}
        if described.get("items") == {"type": "string"}:
            item = {"type": ["string", "integer"]}
            return {"anyOf": [item, {**described, "items": item}]}
        return described

    def nullable_schema(self, schema: Any) -> Schema:
        """A file leaves a key out to say None."""
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> Schema:
        described = super().default_schema(schema)
        return {key: value for key, value in described.items() if (key, value) != ("default", None)}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema_of(model: type[BaseModel]) -> Schema:
    return model.model_json_schema(schema_generator=AsWritten)


async def config_schema() -> Schema:
    """With the keys of each bundled adapter. Other types, such as a plugin's, may have any."""
    schema = schema_of(Config)
    schema["$defs"]["ProviderSettings"]["properties"]["type"]["enum"] = sorted([*APIS, *PRESETS])
    cases = []
    for kind in (kinds := sorted(bundled_types())):
        own = schema_of((await adapter_class(FOLDER, kind, kind)).Settings)
        schema["$defs"] |= own.pop("$defs", {})
        cases.append({"if": {"properties": {"type": {"const": kind}}, "required": ["type"]}, "then": own})
    schema["properties"]["adapters"]["additionalProperties"] = {
        "type": "object",
        "properties": {"type": {"anyOf": [{"enum": kinds}, {"type": "string"}]}},
        "required": ["type"],
        "allOf": cases,
    }
    return schema


async def generate() -> dict[str, str]:
    """The text of each file, by its name."""
    schemas = {
        "config.toml": await config_schema(),
        "sw-plugin-config.yaml": schema_of(PluginFile),
        "sw-config.yaml": schema_of(ListFile),
    }
    return {
        f"{Path(name).stem}.schema.json": json.dumps({"$schema": DIALECT, **own, "title": name}, indent=2)
        + "\n"
        for name, own in schemas.items()
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for file, text in asyncio.run(generate()).items():
        (FOLDER / file).write_text(text, "utf-8", newline="\n")
