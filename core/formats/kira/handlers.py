"""KiraAI's module-level registries. What is put in one belongs to the plugin that puts it there."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from core.base.errors import RoostError
from core.chat import BaseTag
from core.formats.kira import running_bot
from core.formats.kira.lacking import NotProvidedError, View, explain
from core.plugin import EventType
from core.plugin.marks import HookMark, Mark, TagMark
from core.runtime.guard import PluginError
from core.runtime.scope import Handler, current_scope

__all__ = ["EventHandler", "_plugin_components", "event_handler_reg", "tag_registry"]

Function = Callable[..., Awaitable[Any]]


def add_handler(name: str, function: Function, mark: Mark, item: Any = None) -> None:
    if (scope := current_scope()) is None:
        raise RoostError(f"{name} cannot be registered from a thread. Register it in initialize().")
    scope.handlers = [*scope.handlers, Handler(scope, name, function, mark, item=item)]
    running_bot.get().registry.changed()


def remove_handlers(is_meant: Callable[[Handler], bool]) -> None:
    bot = running_bot.get()
    scopes = [slot.instance.scope for slot in bot.loader.slots.values() if slot.instance]
    for scope in filter(None, [current_scope(), *scopes]):
        scope.handlers = [handler for handler in scope.handlers if not is_meant(handler)]
    bot.registry.changed()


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
                await running_bot.get().guard.run(self._live, *args, **kwargs)


class EventHandlerRegistry(View):
    known_as = "event_handler_reg"

    def get_handlers(self, event_type: EventType) -> list[EventHandler]:
        return [
            EventHandler(event_type, handler.mark.priority, handler.function, handler.name, handler)
            for handler in running_bot.get().registry.live.hooks.get(_hook(event_type), ())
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
        return [handler.item for handler in running_bot.get().registry.live.tags.values()]


class Components(View):
    """Decorators only mark functions here, so there is no such table. Importing it must not fail, though."""

    known_as = "_plugin_components"

    def __getitem__(self, plugin_id: object) -> Any:
        raise NotProvidedError(explain(self.known_as))


event_handler_reg = EventHandlerRegistry()
tag_registry = TagRegistry()
_plugin_components = Components()
