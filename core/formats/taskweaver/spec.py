"""A plugin's YAML file."""

from __future__ import annotations

import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from core.formats.child.schemas import schema_of
from core.formats.results import TABLE_HINT, TABLE_SCHEMA
from core.formats.worker_plugins import WorkerTool


def _as_words(value: Any) -> str:
    """YAML makes a list, a number or a mapping of some texts."""
    return "\n".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)


Words = Annotated[str, BeforeValidator(_as_words)]


class Parameter(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str
    type: Words = "Any"
    required: bool = False
    description: Words = ""

    @property
    def is_table(self) -> bool:
        return re.fullmatch(r"(optional\[)?(\w+\.)*(dataframe|df)]?", self.type.strip(), re.I) is not None

    def as_schema(self) -> dict[str, Any]:
        if self.is_table:
            return {**TABLE_SCHEMA, "description": f"{self.description.strip()} {TABLE_HINT}".strip()}
        return {**schema_of(self.type), "description": self.description.strip()}


Parameters = Annotated[list[Parameter], BeforeValidator(lambda value: value or [])]


class Spec(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str = Field(pattern=r"^[\w-]+$")
    description: Words
    parameters: Parameters = []
    returns: Parameters = []
    enabled: bool = True
    required: bool = False
    plugin_only: bool = False
    code: Words = ""
    examples: Words = ""
    configurations: Annotated[dict[str, Any], BeforeValidator(lambda value: value or {})] = {}

    @property
    def code_file(self) -> str:
        return f"{(self.code or self.name).removesuffix('.py')}.py"

    def as_tool(self) -> WorkerTool:
        lines = [self.description.strip()]
        lines += [f"Returns {each.name} ({each.type}): {each.description.strip()}" for each in self.returns]
        if self.examples:
            lines.append(f"Examples: {self.examples.strip()}")
        schema = {
            "type": "object",
            "properties": {each.name: each.as_schema() for each in self.parameters},
            "required": [each.name for each in self.parameters if each.required],
        }
        tables = [each.name for each in self.parameters if each.is_table]
        return WorkerTool(self.name, "\n".join(lines), schema, tables, pinned=self.required)
