"""From the marks on a plugin's methods to handlers. One that could never be called is refused here."""

from __future__ import annotations

import inspect
import time
from collections.abc import Awaitable, Callable
from typing import Any

from core.base.errors import describe
from core.chat import BaseTag, CustomEvent
from core.formats import LoadError
from core.host import Host
from core.loader.matching import Matcher
from core.plugin.hooks import HOOKS
from core.plugin.marks import (
    CommandMark,
    HookMark,
    JobMark,
    Mark,
    MatchMark,
    RouteMark,
    ServiceMark,
    TagMark,
    ToolMark,
    WidgetMark,
)
from core.plugin.timers import next_cron_time
from core.runtime.scope import Handler, Scope, place
from core.tools import Command, FunctionTool

Function = Callable[..., Awaitable[Any]]


class FunctionTag(BaseTag):
    def __init__(self, function: Function, mark: TagMark) -> None:
        inspect.signature(function).bind_partial("value")
        self.name, self.description, self.parent = mark.name, mark.description, mark.parent
        self._function = function

    async def handle(self, value: str, **attrs: str) -> Any:
        parameters = inspect.signature(self._function).parameters
        if not any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters.values()):
            attrs = {name: text for name, text in attrs.items() if name in parameters}
        return await self._function(value, **attrs)


def bind(host: Host, scope: Scope, name: str, function: Function, mark: Mark) -> Handler:
    """Raises LoadError, with the file and the line."""
    original = inspect.unwrap(function)
    handler = Handler(scope, name, function, mark, getattr(mark, "timeout", None))
    if isinstance(mark, RouteMark | WidgetMark):
        return handler  # A plain `def` will do for these.
    try:
        if not (inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(original)):
            raise TypeError("write it as `async def`, with no `yield`")
        match mark:
            case HookMark():
                handler.function = _fit_to_hook(host, function, mark)
            case ToolMark():
                handler.item = FunctionTool(function, mark)
                handler.name, handler.function = handler.item.name, handler.item.execute
            case TagMark():
                handler.item = FunctionTag(function, mark)
                handler.function = handler.item.handle
            case CommandMark():
                handler.item = Command(function, mark)
            case JobMark():
                _check_job(function, mark)
            case ServiceMark():
                handler.caller_logs = True  # A RoostError is an answer to its caller, and no fault.
    except Exception as error:
        code = getattr(original, "__code__", None)
        where = f"{place(code.co_filename, code.co_firstlineno)}: " if code else ""
        reason = error if isinstance(error, TypeError) else describe(error).rstrip(".")
        raise LoadError(f"{where}{name}() of plugin {scope.plugin_id} cannot be used: {reason}.") from None
    return handler


def _accepts(function: Function, count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    return True


def _fit_to_hook(host: Host, function: Function, mark: HookMark) -> Function:
    if isinstance(mark, MatchMark):
        if not _accepts(function, 2):
            raise TypeError("@on.match calls it with (self, event, match)")
        return Matcher(host, function, mark).handle
    hook = HOOKS[mark.hook]
    most = len(hook.arguments)
    count = next(
        (count for count in range(most, most - hook.optional - 1, -1) if _accepts(function, count)), None
    )
    if count is None:
        raise TypeError(f"@on.{mark.hook} calls it with ({', '.join(('self', *hook.arguments))})")
    if count < most:
        return lambda *args: function(*args[:count])
    if mark.event_name is None:
        return function

    async def filtered(event: CustomEvent) -> None:
        if event.event_name == mark.event_name:
            await function(event)

    return filtered


def _check_job(function: Function, mark: JobMark) -> None:
    if not _accepts(function, 0):
        raise TypeError("a job takes no arguments but self")
    if mark.cron:
        next_cron_time(mark.cron, time.time(), None)
