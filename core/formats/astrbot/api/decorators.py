"""`astrbot.api.event.filter`. Each decorator notes a handler with the plugin whose code applies it."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum
from functools import partial
from typing import Any

from core.formats.astrbot.api import filters
from core.formats.astrbot.api.filters import CommandFilter, CommandGroupFilter, HandlerFilter
from core.formats.astrbot.api.tools import FunctionTool, tool_from
from core.formats.astrbot.declarations import calling_plugin

Decorator = Callable[[Any], Any]

_JSON_TYPES = {
    **{kind: kind for kind in ("string", "number", "integer", "boolean", "object", "array")},
    "str": "string",
    "int": "number",
    "float": "number",
    "bool": "boolean",
    "dict": "object",
    **dict.fromkeys(("list", "tuple", "set"), "array"),
}


class EventType(Enum):
    """Each value is the name of a decorator."""

    AdapterMessageEvent = "message"
    OnCallingFuncToolEvent = "llm_tool"
    OnAstrBotLoadedEvent = "on_astrbot_loaded"
    OnPlatformLoadedEvent = "on_platform_loaded"
    OnPluginLoadedEvent = "on_plugin_loaded"
    OnPluginUnloadedEvent = "on_plugin_unloaded"
    OnPluginErrorEvent = "on_plugin_error"
    OnWaitingLLMRequestEvent = "on_waiting_llm_request"
    OnLLMRequestEvent = "on_llm_request"
    OnLLMResponseEvent = "on_llm_response"
    OnAgentBeginEvent = "on_agent_begin"
    OnAgentDoneEvent = "on_agent_done"
    OnUsingLLMToolEvent = "on_using_llm_tool"
    OnLLMToolRespondEvent = "on_llm_tool_respond"
    OnDecoratingResultEvent = "on_decorating_result"
    OnAfterMessageSentEvent = "after_message_sent"

    @property
    def hook(self) -> str:
        """Its name among Roost's hooks, which keep the handlers in order."""
        return f"astrbot.{self.value}"


@dataclass(eq=False)
class StarHandlerMetadata:
    event_type: EventType
    handler_name: str
    handler_module_path: str
    handler: Callable[..., Any]
    desc: str = ""
    extras_configs: dict[str, Any] = field(default_factory=dict)
    event_filters: list[HandlerFilter] = field(default_factory=list)
    enabled: bool = True
    tool: FunctionTool[Any] | None = None

    @property
    def handler_full_name(self) -> str:
        return f"{self.handler_module_path}_{self.handler_name}"


class CommandGroup:
    """It takes the place of the function that `command_group` decorates."""

    def __init__(self, group: CommandGroupFilter, handler: StarHandlerMetadata) -> None:
        self.parent_group = group
        self._handler = handler
        self.command = partial(command, _parent=group)
        self.group = partial(command_group, _parent=group)
        self.custom_filter = custom_filter


def declare(function: Any, kind: EventType, **options: Any) -> StarHandlerMetadata:
    """The innermost decorator's options are those that count."""
    if isinstance(function, CommandGroup):
        return function._handler
    original = inspect.unwrap(getattr(function, "__func__", function))
    desc = options.pop("desc", None) or inspect.getdoc(function) or ""
    name, module = getattr(function, "__name__", "handler"), getattr(function, "__module__", "")
    made = StarHandlerMetadata(kind, name, module, function, desc, options)
    declared = calling_plugin()
    return declared.handlers.setdefault((original, kind), made) if declared else made


def _filtering(make: Callable[[StarHandlerMetadata], HandlerFilter], options: dict[str, Any]) -> Decorator:
    def decorate(function: Any) -> Any:
        handler = declare(function, EventType.AdapterMessageEvent, **options)
        handler.event_filters.append(make(handler))
        return function

    return decorate


def command(
    command_name: str | None = None,
    sub_command: str | None = None,
    alias: Iterable[str] | None = None,
    _parent: CommandGroupFilter | None = None,
    **options: Any,
) -> Decorator:
    name = str(command_name or sub_command)
    return _filtering(lambda handler: CommandFilter(name, alias, handler, _parent), options)


def command_group(
    command_group_name: str | None = None,
    sub_command: str | None = None,
    alias: Iterable[str] | None = None,
    _parent: CommandGroupFilter | None = None,
    **options: Any,
) -> Decorator:
    def decorate(function: Any) -> CommandGroup:
        handler = declare(function, EventType.AdapterMessageEvent, **options)
        handler.event_filters.append(group := CommandGroupFilter(name, alias, _parent))
        return CommandGroup(group, handler)

    name = str(command_group_name or sub_command)
    return decorate


def event_message_type(event_message_type: filters.EventMessageType, **options: Any) -> Decorator:
    return _filtering(lambda _: filters.EventMessageTypeFilter(event_message_type), options)


def platform_adapter_type(platform_adapter_type: Any, **options: Any) -> Decorator:
    return _filtering(lambda _: filters.PlatformAdapterTypeFilter(platform_adapter_type), options)


def regex(regex: str | re.Pattern[str], **options: Any) -> Decorator:
    return _filtering(lambda _: filters.RegexFilter(regex), options)


def permission_type(
    permission_type: filters.PermissionType, raise_error: bool = True, **options: Any
) -> Decorator:
    return _filtering(lambda _: filters.PermissionTypeFilter(permission_type, raise_error), options)


def custom_filter(custom_type_filter: Any, raise_error: bool = True, **options: Any) -> Decorator:
    made = custom_type_filter(raise_error) if isinstance(custom_type_filter, type) else custom_type_filter

    def decorate(function: Any) -> Any:
        if not isinstance(function, CommandGroup):
            return _filtering(lambda _: made, options)(function)
        function.parent_group.custom_filter_list.append(made)
        return function

    return decorate


def llm_tool(name: str | None = None, **options: Any) -> Decorator:
    def decorate(function: Any) -> Any:
        from docstring_parser import parse

        docstring, called = parse(inspect.getdoc(function) or ""), name or function.__name__
        arguments = [
            {"name": each.arg_name, **_schema_of(each.type_name), "description": each.description or ""}
            for each in docstring.params
        ]
        tool = tool_from(called, arguments, (docstring.description or "").strip(), function)
        declare(function, EventType.OnCallingFuncToolEvent, **options).tool = tool
        return function

    return decorate


def _schema_of(written: str | None) -> dict[str, Any]:
    outer, _, inner = (written or "").lower().removesuffix("]").partition("[")
    kind = _JSON_TYPES.get(outer.strip(), "string")
    return {"type": kind, "items": _schema_of(inner)} if kind == "array" else {"type": kind}


def _hook(kind: EventType, **options: Any) -> Decorator:
    def decorate(function: Any) -> Any:
        declare(function, kind, **options)
        return function

    return decorate


_DECORATORS: dict[str, Any] = {
    **{kind.value: partial(_hook, kind) for kind in EventType if kind.value.startswith(("on_", "after_"))},
    **{
        each.__name__: each
        for each in (
            *(command, command_group, custom_filter, event_message_type, llm_tool, permission_type),
            *(platform_adapter_type, regex),
        )
    },
}
globals().update(_DECORATORS | {f"register_{name}": each for name, each in _DECORATORS.items()})

__all__ = ["EventType", "StarHandlerMetadata", *_DECORATORS, *(f"register_{name}" for name in _DECORATORS)]
