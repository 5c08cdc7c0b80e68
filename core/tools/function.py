"""A `@register.tool` method as a tool."""

from __future__ import annotations

import inspect
import re
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from core.llm import BaseTool
from core.plugin.marks import ToolMark
from core.tools.arguments import ArgumentError, check_schema, check_signature, convert
from core.tools.schema import repaired

LEGAL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


class FunctionTool(BaseTool):
    """Raises TypeError for a function that could never be called as its mark describes it."""

    def __init__(self, function: Callable[..., Awaitable[Any]], mark: ToolMark) -> None:
        self.name = mark.name or function.__name__
        if not LEGAL_NAME.fullmatch(self.name):
            raise TypeError(
                f'models take tool names of up to 64 letters, digits, "_" and "-", not "{self.name}"'
            )
        self.pinned = mark.pinned
        self._function = function
        self._model: type[BaseModel] | None = None
        self._takes_event = True
        if mark.params is None:
            self._describe_from_signature()
        else:
            self._take_schema(mark.params)
        self.description = mark.description or self.description

    async def check(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments as the function takes them. Raises ArgumentError."""
        if self._model is None:
            arguments = await check_schema(self.parameters, arguments)
            check_signature(self._function, arguments)
            return arguments
        optional = {field.alias for field in self._model.model_fields.values() if not field.is_required()}
        arguments = {
            name: value for name, value in arguments.items() if value is not None or name not in optional
        }
        try:
            try:
                values = self._model.model_validate(arguments)
            except ValidationError:
                values = self._model.model_validate((await convert(self.parameters, arguments))[0])
        except ValidationError as error:
            problems = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()]
            raise ArgumentError("; ".join(problems[:10])) from None
        return {
            field.alias or name: getattr(values, name) for name, field in self._model.model_fields.items()
        }

    async def execute(self, event: Any, /, *args: Any, **arguments: Any) -> Any:
        return await self._function(*([event] if self._takes_event else []), **arguments)

    def _take_schema(self, schema: dict[str, Any]) -> None:
        if not isinstance(schema, dict):
            raise TypeError("params must be a JSON Schema, as a dict")
        self.parameters = {"type": "object", "properties": {}, **schema}
        if (valid := repaired(self.parameters)) != self.parameters:
            self.parameters = valid
        self.description = inspect.getdoc(self._function) or ""
        signature, required = inspect.signature(self._function), schema.get("required")
        try:
            signature.bind_partial("event", **dict.fromkeys(required if isinstance(required, list) else ()))
        except TypeError as error:
            raise TypeError(
                f"it must take the event, then the arguments that its params require ({error})"
            ) from None

    def _describe_from_signature(self) -> None:
        from docstring_parser import parse

        docstring = parse(inspect.getdoc(self._function) or "")
        self.description = (docstring.description or self.name).strip()
        described = {parameter.arg_name: parameter.description for parameter in docstring.params}
        parameters = list(inspect.signature(self._function).parameters.values())
        self._takes_event = bool(parameters) and parameters[0].name.lstrip("_") == "event"
        parameters = [
            p for p in parameters[self._takes_event :] if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        ]
        hints = type_hints(self._function, [parameter.name for parameter in parameters])
        fields: dict[str, Any] = {}
        for index, parameter in enumerate(parameters):
            # By alias, since a parameter may have a name that BaseModel uses, such as `json` or `copy`.
            details = Field(alias=parameter.name)
            if described.get(parameter.name):
                details = Field(alias=parameter.name, description=described[parameter.name])
            default = ... if parameter.default is parameter.empty else parameter.default
            fields[f"p{index}"] = (Annotated[hints.get(parameter.name, Any), details], default)
        self._model = create_model("arguments", __config__=ConfigDict(extra="forbid"), **fields)
        self.parameters = self._model.model_json_schema()
        for schema in (self.parameters, *self.parameters["properties"].values()):
            schema.pop("title", None)
        del self.parameters["additionalProperties"]


def type_hints(function: Callable[..., Any], names: list[str]) -> dict[str, Any]:
    """The hints of some parameters. Those of the others may name types that were never imported."""

    def subset() -> None: ...

    original = inspect.unwrap(function)
    subset.__annotations__ = {name: hint for name, hint in original.__annotations__.items() if name in names}
    return get_type_hints(subset, getattr(original, "__globals__", None), include_extras=True)
