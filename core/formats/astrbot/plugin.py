"""An AstrBot plugin as one of Roost's.

AstrBot's plugins act on an event together: all filters come before any handler, and hooks share one request.
So each plugin takes the hooks of Roost's that it needs, and whichever is called first works for them all.
"""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

from core import chat, llm
from core.base.errors import RoostError
from core.base.fastjson import Json
from core.base.logs import log
from core.formats.astrbot.api.config import AstrBotConfig
from core.formats.astrbot.api.context import Context
from core.formats.astrbot.api.decorators import EventType, StarHandlerMetadata
from core.formats.astrbot.api.filters import CommandFilter, NamedFilter, PermissionType, PermissionTypeFilter
from core.formats.astrbot.api.plugins import StarMetadata
from core.formats.astrbot.api.tools import FunctionTool
from core.formats.astrbot.api.waiting import Waiters
from core.formats.astrbot.declarations import Declarations
from core.formats.astrbot.dispatch import HANDLER_TIMEOUT, MESSAGE, Listener, dispatch, run_handler
from core.formats.astrbot.events import is_from_platform
from core.formats.astrbot.hooks import Envelope, results_of
from core.formats.astrbot.listing import help_entry
from core.formats.astrbot.routes import page_handlers, route_handler
from core.formats.astrbot.toolbox import run_tool
from core.formats.astrbot.turns import NEEDED_HOOKS, Turn
from core.host import Host
from core.plugin import BasePlugin, Priority, on
from core.plugin.marks import HookMark, ToolMark
from core.runtime.guard import outside_the_call
from core.runtime.scope import Handler, Scope

HOOK_TIMEOUT = 120
"""Seconds for a hook or a tool. Many call a model."""
_PRIORITIES = {"after_xml_parse": Priority.HIGH}
"""An answer is decorated before it is cut into several messages. The other hooks come late."""
_AT_START = (EventType.OnPlatformLoadedEvent, EventType.OnAstrBotLoadedEvent)


@dataclass
class ImportedVersion:
    """One version of a plugin, as it was imported."""

    metadata: StarMetadata
    declared: Declarations
    imported: dict[Any, StarHandlerMetadata]
    """The handlers that were declared at import."""
    make_config: Callable[[Json], AstrBotConfig | None]
    timeout: float | None


class AstrBotPlugin(BasePlugin):
    version: ClassVar[ImportedVersion]

    def __init__(self, ctx: Any, cfg: Json) -> None:
        super().__init__(ctx, cfg)
        self._host: Host = ctx._host
        self._scope: Scope = ctx._scope
        self._context = self._host.view(Context)
        self._relayed: set[str] = set()
        self._detach: dict[str, Callable[[], None]] = {}
        self.metadata = replace(self.version.metadata, config=self.version.make_config(cfg))
        self.handlers: list[StarHandlerMetadata] = []
        self.tools: dict[str, FunctionTool[Any]] = {}
        self.routes: list[tuple[str, Any, list[str], str]] = []

    async def initialize(self) -> None:
        self._context._plugins.append(self)
        self.version.declared.handlers = dict(self.version.imported)  # Without an earlier instance's.
        self.metadata.star_cls = star = self._construct()
        self._relay("im_message")
        self._add(*page_handlers(self._host, self._scope, self.metadata.name))
        self._take_declared(star)
        await _call(getattr(star, "initialize", None))
        self._take_declared(star)

    async def terminate(self) -> None:
        star = self.metadata.star_cls
        try:
            await _call(getattr(star, "terminate", None))
        finally:
            self._context._plugins.remove(self)
            self._announce(EventType.OnPluginUnloadedEvent)

    @on.loaded
    async def start(self) -> None:
        """In tasks of their own, since some of them never return."""
        self._announce(EventType.OnPluginLoadedEvent)
        for kind in _AT_START:
            for each in self.handlers:
                if each.event_type is kind:
                    asyncio.create_task(_call(each.handler))  # noqa: RUF006 - its scope holds it

    def add_handler(self, handler: StarHandlerMetadata) -> None:
        kind, timeout = handler.event_type, self.version.timeout
        if handler not in self.handlers:
            self.handlers.append(handler)
        self.metadata.star_handler_full_names = [each.handler_full_name for each in self.handlers]
        mark = HookMark(kind.hook, handler.extras_configs.get("priority") or 0)
        if handler.tool:
            self.add_tool(replace(handler.tool, handler=handler.handler))
        elif kind is EventType.AdapterMessageEvent:
            listener = self._listener(handler)
            run = partial(run_handler, self._host, self._context, handler)
            made = Handler(self._scope, handler.handler_name, run, mark, timeout or HANDLER_TIMEOUT, listener)
            self._add(made, *filter(None, [listener.listed]))
        elif kind not in _AT_START:
            call = partial(_call_hook, handler.handler)
            self._add(Handler(self._scope, handler.handler_name, call, mark, timeout or HOOK_TIMEOUT))
            for hook in NEEDED_HOOKS.get(kind, ()):
                self._relay(hook)

    def add_tool(self, tool: FunctionTool[Any]) -> None:
        async def run(event: chat.ChatEvent, /, **arguments: Any) -> llm.ToolResult:
            return await run_tool(self._host, self._context, tool, event, **arguments)

        self.remove_tool(tool.name)
        timeout = self.version.timeout or HOOK_TIMEOUT
        try:
            mark = ToolMark(
                tool.name, tool.description or tool.name, deepcopy(tool.parameters), timeout=timeout
            )
            self._detach[tool.name] = self.ctx.attach(mark(run))
        except RoostError as error:
            log.warning("a tool is left out", error=str(error))
            return
        if not any(each.name == "inactive tools" for each in self._scope.handlers):
            hide = HookMark("llm_request", Priority.HIGH)
            self._add(Handler(self._scope, "inactive tools", self._hide_inactive, hide))
        self.tools[tool.name] = tool

    def remove_tool(self, name: str) -> None:
        if self.tools.pop(name, None):
            self._detach.pop(name)()

    def add_route(self, route: str, view: Callable[..., Any], methods: list[str], desc: str) -> None:
        made = route_handler(self._host, self._scope, route, view, methods)
        self._scope.handlers = [each for each in self._scope.handlers if each.mark != made.mark]
        self.routes.append((route, view, methods, desc))
        self._add(made)

    def _take_declared(self, star: object) -> None:
        declared = self.version.declared
        distinct, declared.handlers = {_identity(each): each for each in declared.handlers.values()}, {}
        bound = [self._bound(each, star) for each in distinct.values()]
        self.handlers += bound  # A group's guards are looked up there.
        for handler in bound:
            self.add_handler(handler)

    def _construct(self) -> Any:
        metadata, kind = self.metadata, self.metadata.star_cls_type
        kind.author, kind.name = metadata.plugin_id.split("/")
        kind.plugin_id, kind._roost_store = metadata.plugin_id, self.ctx.store
        parameters = inspect.signature(kind).parameters
        takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        is_needed = "config" in parameters and parameters["config"].default is inspect.Parameter.empty
        if is_needed or (metadata.config is not None and (takes_any or "config" in parameters)):
            return kind(
                context=self._context, config=AstrBotConfig() if metadata.config is None else metadata.config
            )
        return kind(context=self._context)

    def _bound(self, handler: StarHandlerMetadata, star: object) -> StarHandlerMetadata:
        function = handler.handler
        first = next(iter(inspect.signature(function).parameters), "")
        is_method = first in ("self", "cls") or (
            handler.handler_module_path == self.metadata.module_path and first not in ("event", "")
        )
        return replace(handler, handler=partial(function, star)) if is_method else handler

    def _listener(self, handler: StarHandlerMetadata) -> Listener:
        named = group = next((each for each in handler.event_filters if isinstance(each, NamedFilter)), None)
        filters = list(handler.event_filters)
        while group := group and group.parent_group:
            filters += [
                f for each in self.handlers if group in each.event_filters for f in each.event_filters
            ]
        guards = [
            each
            for each in filters
            if isinstance(each, PermissionTypeFilter) and each.permission_type is PermissionType.ADMIN
        ]
        entry = (
            help_entry(self._scope, named, handler.desc, admin=bool(guards))
            if isinstance(named, CommandFilter)
            else None
        )
        return Listener(handler, self.metadata.name, named, guards, entry)

    def _add(self, *handlers: Handler) -> None:
        self._scope.handlers = [*self._scope.handlers, *handlers]
        self._host.plugins.registry.changed()

    def _relay(self, hook: str) -> None:
        """Take one of Roost's hooks. The event remembers which calls another plugin has already relayed."""

        async def relay(event: Any, subject: Any = None, *_: Any) -> None:
            seen = vars(event).setdefault("_astrbot_seen", [])
            if not any(each is subject for each in seen):
                seen.append(subject)
                with outside_the_call():
                    await self._dispatch(hook, event, subject)

        if hook not in self._relayed:
            self._relayed.add(hook)
            mark = HookMark(hook, _PRIORITIES.get(hook, Priority.LOW + 1))
            self._add(Handler(self._scope, hook, relay, mark))

    async def _dispatch(self, hook: str, event: Any, subject: Any) -> None:
        host = self._host
        if hook != "im_message":
            if "_astrbot_turn" not in vars(event):
                event._astrbot_turn = Turn(host, self._context, event)
            await getattr(event._astrbot_turn, hook)(subject)
        elif (host.plugins.bus.has(MESSAGE) or host.view(Waiters)) and is_from_platform(event.message):
            await dispatch(host, self._context, event)

    async def _hide_inactive(self, event: chat.BatchEvent, request: llm.LLMRequest, *_: Any) -> None:
        request.tool_set.remove(*(name for name, tool in self.tools.items() if not tool.active))

    def _announce(self, kind: EventType) -> None:
        if self._host.plugins.bus.has(kind.hook):
            self._host.tasks.spawn(self._host.plugins.bus.emit(kind.hook, self.metadata))


def _identity(handler: StarHandlerMetadata) -> object:
    """A method that is defined twice counts once."""
    names = [
        each.get_complete_command_names()[0]
        for each in handler.event_filters
        if isinstance(each, NamedFilter)
    ]
    return handler.handler_full_name, handler.event_type, handler.tool and handler.tool.name, *names


async def _call(function: Callable[..., Any] | None, *arguments: Any) -> None:
    async for _ in results_of(function and function(*arguments)):
        pass


def _call_hook(function: Callable[..., Any], first: Any, *rest: Any) -> Awaitable[None]:
    return _call(function, first.event if isinstance(first, Envelope) else first, *rest)
