"""KiraAI's module-level registries. What is put in one belongs to the plugin that puts it there."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from core.base.errors import RoostError
from core.chat import BaseTag
from core.formats.compat.bot import running_host
from core.formats.kira.lacking import View, lacking
from core.plugin import EventType
from core.plugin.marks import HookMark, Mark, TagMark, ToolMark, marked_methods
from core.runtime.guard import PluginError
from core.runtime.scope import Handler, Scope, current_scope
from core.tools import FunctionTool

__all__ = ["EventHandler", "_plugin_components", "event_handler_reg", "tag_registry"]

Function = Callable[..., Awaitable[Any]]


def add_handler(name: str, function: Function, mark: Mark, item: Any = None) -> None:
    if (scope := current_scope()) is None:
        raise RoostError(f"{name} cannot be registered from a thread. Register it in initialize().")
    scope.handlers = [*scope.handlers, Handler(scope, name, function, mark, item=item)]
    running_host().plugins.registry.changed()


def remove_handlers(is_meant: Callable[[Handler], bool]) -> None:
    registry = running_host().plugins.registry
    for scope in filter(None, [current_scope(), *registry.scopes()]):
        scope.handlers = [handler for handler in scope.handlers if not is_meant(handler)]
    registry.changed()


@dataclass
class EventHandler:
    event_type: EventType
    priority: int
    handler: Function
    desc: str | None = None
    _live: Handler | None = field(default=None, repr=False)

    async def exec_handler(self, *args: Any, **kwargs: Any) -> None:
        if self._live is None:
            await self.handler(*args, **kwargs)
        else:
            with suppress(PluginError):  # It is in the log.
                await running_host().plugins.guard.run(self._live, *args, **kwargs)


class EventHandlerRegistry(View):
    known_as = "event_handler_reg"

    def get_handlers(self, event_type: EventType) -> list[EventHandler]:
        return [
            EventHandler(event_type, handler.mark.priority, handler.function, handler.name, handler)
            for handler in running_host().plugins.registry.live.hooks.get(_hook(event_type), ())
            if isinstance(handler.mark, HookMark) and handler.scope.is_open
        ]

    def register(self, eh: EventHandler) -> None:
        name = getattr(eh.handler, "__name__", "handler")
        add_handler(name, eh.handler, HookMark(_hook(eh.event_type), int(eh.priority)))

    def del_handler(self, handler: EventHandler) -> None:
        remove_handlers(lambda each: isinstance(each.mark, HookMark) and each.function == handler.handler)


def _hook(event_type: EventType) -> str:
    return str(event_type.value).removeprefix("on_")


class TagRegistry(View):
    known_as = "tag_registry"

    def register(self, *tags: BaseTag | type[BaseTag]) -> None:
        for given in tags:
            tag = given() if isinstance(given, type) else given
            add_handler(tag.name, tag.handle, TagMark(tag.name, tag.description, tag.parent), tag)

    def unregister(self, *names: str) -> None:
        remove_handlers(lambda handler: isinstance(handler.mark, TagMark) and handler.mark.name in names)

    def get(self, name: str) -> BaseTag | None:
        return next((tag for tag in self._all() if tag.name == name), None)

    def get_all(self) -> list[BaseTag]:
        return [tag for tag in self._all() if tag.parent is not None]

    def get_all_root(self) -> list[BaseTag]:
        return [tag for tag in self._all() if tag.parent is None]

    def __contains__(self, name: str) -> bool:
        return self.get(name) is not None

    def _all(self) -> list[BaseTag]:
        return [handler.item for handler in running_host().plugins.registry.live.tags.values()]


class PluginComponents(View):
    """The tools that a starting plugin is about to get. What is left here after `initialize()` goes live."""

    known_as = "_plugin_components[ID]"

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.tools: dict[str, dict[str, Any]] = {}
        self.tool_funcs: dict[str, Function] = {}
        for _, method, marks in marked_methods(scope.plugin):
            for mark in marks:
                if isinstance(mark, ToolMark) and mark.name and mark.params is not None:
                    entry = {"name": mark.name, "description": mark.description, "parameters": mark.params}
                    self.tools[mark.name], self.tool_funcs[mark.name] = entry, method
        self._listed = set(self.tools)

    def __call__(self, handlers: list[Handler]) -> list[Handler]:
        marks = {each.name: each.mark for each in handlers if isinstance(each.mark, ToolMark)}
        revised = [each for each in handlers if not (each.name in self._listed and each.name in marks)]
        for name, entry in self.tools.items():
            given = self.tool_funcs[name]  # A plugin may have kept it from an earlier instance.
            mark = marks.get(name) or ToolMark(name, None, None)
            mark = replace(mark, description=entry["description"], params=entry["parameters"])
            tool = FunctionTool(getattr(self._scope.plugin, given.__name__, given), mark)
            revised.append(Handler(self._scope, name, tool.execute, mark, mark.timeout, tool))
        return revised


class ComponentsTable(View):
    known_as = "_plugin_components"

    def get(self, plugin_id: str, default: object = None) -> PluginComponents:
        scope = current_scope()
        if not (scope and scope.plugin and scope.plugin_id == plugin_id) or scope.is_open:
            raise lacking(f"{self.known_as}, except to a plugin's own initialize()")
        if not isinstance(scope.revise, PluginComponents):
            scope.revise = PluginComponents(scope)
        return scope.revise

    __getitem__ = get


event_handler_reg = EventHandlerRegistry()
tag_registry = TagRegistry()
_plugin_components = ComponentsTable()
