"""`@be_tool`: plain functions as actions."""

from __future__ import annotations

import inspect
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, Callable, get_type_hints

from pydantic import TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from ....workers.child.host import Refusal
from ....workers.child.values import to_frame
from ....workers.child.wire import map_tables
from .tools import finish

functions: dict[str, Function] = {}
"""By TOOL__ACTION."""
_tool_descriptions: dict[str, str] = {}


def be_tool(
    tool_name: Any = None,
    tool_desc: str | None = None,
    name: str | None = None,
    desc: str | None = None,
    **options: Any,
) -> Any:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        function_to_tool(function, tool_name=tool_name, tool_desc=tool_desc, name=name, desc=desc)
        return function

    return be_tool()(tool_name) if callable(tool_name) else decorate


def function_to_tool(
    func: Callable[..., Any],
    *,
    tool_name: str | None = None,
    tool_desc: str | None = None,
    name: str | None = None,
    desc: str | None = None,
    **options: Any,
) -> None:
    if inspect.signature(func).return_annotation is inspect.Signature.empty:
        raise RuntimeError(f"{func.__name__} needs a return annotation, such as `-> str`, to be a tool")
    action = name or func.__name__
    tool = tool_name or action
    if tool_desc:
        _tool_descriptions.setdefault(tool, tool_desc)
    functions.setdefault(f"{tool}__{action}", Function(func, tool, desc or inspect.getdoc(func) or action))


class Function:
    def __init__(self, function: Callable[..., Any], tool: str, description: str) -> None:
        self._function, self._tool, self._description = function, tool, description
        self._parameters: dict[str, tuple[FieldInfo, TypeAdapter[Any]]] = {}

    def describe(self) -> dict[str, Any]:
        """Not at registration, when the hints may name what is yet to be defined."""
        for name, parameter in inspect.signature(self._function).parameters.items():
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                field = _field_of(self._function, parameter)
                self._parameters[name] = field, _adapter_of(field)
        schema: dict[str, Any] = {"type": "object", "properties": {}, "required": []}
        for name, (field, adapter) in self._parameters.items():
            own = schema["properties"][name] = adapter.json_schema()
            if "$defs" in own:
                schema.setdefault("$defs", {}).update(own.pop("$defs"))
            if field.description:
                own["description"] = field.description
            if field.is_required():
                schema["required"].append(name)
            elif field.default is not None and not field.default_factory:
                own["default"] = to_jsonable_python(field.default, serialize_unknown=True)
        about = filter(None, (_tool_descriptions.get(self._tool), self._description))
        return {"description": ": ".join(about), "parameters": schema}

    def call(self, arguments: dict[str, Any]) -> dict[str, Any]:
        arguments = map_tables(arguments, to_frame)
        for name, (field, adapter) in self._parameters.items():
            try:
                arguments[name] = (
                    adapter.validate_python(arguments[name])
                    if name in arguments
                    else field.get_default(call_default_factory=True)
                )
            except ValidationError as error:
                raise Refusal(f"{name}: {error.errors()[0]['msg']}") from None
        value = finish(self._function(**arguments))
        if value is None or (isinstance(value, str) and not value):
            return {"text": "Error: the tool returned nothing.", "is_error": True}
        return {"value": value}


def _field_of(function: Callable[..., Any], parameter: inspect.Parameter) -> FieldInfo:
    hint: Any = Any
    if parameter.annotation is not parameter.empty:
        with suppress(Exception):  # Such as a name that is imported for type checkers alone.
            holder = SimpleNamespace(__annotations__={"hint": parameter.annotation})
            names = getattr(inspect.unwrap(function), "__globals__", {})
            hint = get_type_hints(holder, names, include_extras=True)["hint"]
    if parameter.default is parameter.empty:
        return FieldInfo.from_annotation(hint)
    return FieldInfo.from_annotated_attribute(hint, parameter.default)


def _adapter_of(field: FieldInfo) -> TypeAdapter[Any]:
    """A type that JSON Schema cannot describe allows any value."""
    with suppress(Exception):
        adapter: TypeAdapter[Any] = TypeAdapter(field.rebuild_annotation())
        adapter.json_schema()
        return adapter
    return TypeAdapter(Any)
