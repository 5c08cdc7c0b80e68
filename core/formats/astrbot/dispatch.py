"""Passing one message to the handlers of all AstrBot plugins, and then routing it by what they did."""

from __future__ import annotations

import asyncio
import traceback
from contextlib import aclosing, suppress
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from core import chat
from core.base.errors import is_for_user
from core.base.logs import log
from core.formats.astrbot.agent import answer
from core.formats.astrbot.api.attachments import Attachment
from core.formats.astrbot.api.decorators import EventType, StarHandlerMetadata
from core.formats.astrbot.api.entities import ProviderRequest
from core.formats.astrbot.api.events import AstrMessageEvent
from core.formats.astrbot.api.filters import (
    CommandFilter,
    CommandGroupFilter,
    NamedFilter,
    PermissionTypeFilter,
)
from core.formats.astrbot.api.results import MessageEventResult
from core.formats.astrbot.api.waiting import SessionWaiter, Waiters
from core.formats.astrbot.elements import with_text
from core.formats.astrbot.events import event_of, name_mentions
from core.formats.astrbot.hooks import deliver, emit, results_of
from core.host import Host
from core.runtime.guard import PluginError
from core.runtime.scope import Handler
from core.runtime.trace import record
from core.tools import UsageError

MESSAGE = EventType.AdapterMessageEvent.hook
HANDLER_TIMEOUT = 900
"""Seconds, not counting waits for a person. It is long because some handlers generate videos."""


@dataclass
class Listener:
    """The `item` of a message's handler."""

    metadata: StarHandlerMetadata
    plugin_name: str
    named: NamedFilter | None
    guards: list[PermissionTypeFilter]
    """Those that keep it for admins, with those of the groups that it is in."""
    listed: Handler | None = None
    """Its entry in /help. Permission rules are checked against this."""

    @property
    def kind(self) -> str:
        return "command" if self.named else "handler"


async def run_handler(
    host: Host, context: object, metadata: StarHandlerMetadata, event: AstrMessageEvent, /, **arguments: Any
) -> None:
    async with aclosing(results_of(metadata.handler(event, **arguments))) as values:
        async for value in values:
            if isinstance(value, MessageEventResult):
                event.set_result(value)
            elif isinstance(value, ProviderRequest):
                await answer(host, context, event, value)
            await deliver(host, event)
            if event.is_stopped():
                return
    await deliver(host, event)


async def dispatch(host: Host, context: object, source: chat.MessageEvent) -> None:
    try:
        with host.chats.as_command(source):
            await name_mentions(host, source)
            await Dispatch(host, context, source).run()
    except asyncio.CancelledError:
        source.stop()
        raise


class StopError(Exception):
    """The event ends, and its sender is told this."""


class Dispatch:
    def __init__(self, host: Host, context: Any, source: chat.MessageEvent) -> None:
        self._host, self._context, self._source = host, context, source
        self._event = event_of(host, source)
        self._prefix = host.config.for_chat(source.session.sid).command_prefix
        self._is_command = False

    async def run(self) -> None:
        event, source = self._event, self._source
        was_addressed, text = event.is_at_or_wake_command, event.message_str
        try:
            await self._handle()
        except StopError as reason:
            event.stop_event()
            await source.reply(str(reason))
        is_answered = event._has_send_oper or event.call_llm
        if event.is_stopped() or (is_answered and self._is_command):
            return source.stop()
        if event.message_str != text and not self._host.plugins.command_in(source):
            source.message.chain = with_text(source.message.chain, event.message_str)
        if is_answered or (was_addressed and not event.is_at_or_wake_command):
            if source.process_strategy != "buffer":
                source.discard()
        elif event.is_at_or_wake_command and (self._is_command or not was_addressed):
            source.message.is_mentioned = True
            source.flush()
        return None

    async def _handle(self) -> None:
        while closed := next((h.scope for h in self._handlers() if not h.scope.is_open), None):
            await closed.replaced.wait()
        if self._host.plugins.command_in(self._source) != "stop":
            for waiter in self._host.view(Waiters)[::-1]:  # A wait may begin inside another.
                if waiter.wants(self._event):
                    return await self._give_to(waiter)
        matches = [(each, found) for each in self._handlers() if (found := self._match(each)) is not None]
        if matches:
            await self._fetch_pictures()
        for handler, arguments in matches:
            if not self._event.is_stopped():
                await self._call(handler, arguments)
        return None

    def _handlers(self) -> tuple[Handler, ...]:
        return self._host.plugins.registry.live.hooks.get(MESSAGE, ())

    def _match(self, handler: Handler) -> dict[str, Any] | None:
        """Its arguments, if it gets the message. Raises StopError."""
        listener: Listener = handler.item
        event, config, named = self._event, self._context.get_config(), listener.named
        filters = [
            each for each in listener.metadata.event_filters if not isinstance(each, PermissionTypeFilter)
        ]
        try:
            passes = self._host.access.permits(self._source, handler) and listener.metadata.enabled
            if not (passes and all(each.filter(event, config) for each in filters)):
                return None
            words = (named.words_after(event, config) if named else None) or []
        except Exception as error:
            log.error(f"a filter of {handler.name} failed", plugin=handler.scope.plugin_id, exc_info=error)
            return None
        shown = self._prefix + named.get_complete_command_names()[0] if named else handler.name
        if isinstance(named, CommandGroupFilter):
            if not words:
                self._explain(named, shown)
            return None
        if not self._is_permitted(listener, shown):
            return None
        event.is_wake = True
        if not isinstance(named, CommandFilter):
            return {}
        self._is_command = True
        try:
            return named.arguments(words)
        except UsageError as error:
            text = self._host.config.text
            problem, usage = text(error.text_key, **error.fields), f"{shown} {named.usage()}"
            raise StopError(text("command_usage", problem=problem, usage=usage)) from None

    def _is_permitted(self, listener: Listener, shown: str) -> bool:
        access, source, listed = self._host.access, self._source, listener.listed
        if access.permits(source, listed) if listed else (not listener.guards or self._event.is_admin()):
            return True
        if not all(guard.raise_error for guard in listener.guards):
            return False
        access.audit(source, f"command:{shown.removeprefix(self._prefix)}", "refused")
        is_here = not listed or access.is_in_chat(source.session.sid, listed)
        raise StopError(self._host.config.text("admins_only" if is_here else "not_here", command=shown))

    def _explain(self, group: CommandGroupFilter, shown: str) -> None:
        start = f"{group.get_complete_command_names()[0]} "
        commands = self._host.plugins.commands
        if any(info.name.startswith(start) for info in commands()):
            lines = [
                info.describe(self._prefix) for info in commands(self._source) if info.name.startswith(start)
            ]
            raise StopError("\n".join(lines) or self._host.config.text("admins_only", command=shown))

    async def _fetch_pictures(self) -> None:
        """Plugins read `file` and `url`, and only OneBot gives a link. Unaddressed messages are skipped."""
        event = self._event
        for part in event.get_messages() if event.is_at_or_wake_command else ():
            for each in getattr(part, "chain", [part]):
                if isinstance(each, Attachment) and each.type == "Image" and not each.url:
                    with suppress(chat.MediaError):
                        each.file = vars(each)["path"] = await each.convert_to_file_path()

    async def _give_to(self, waiter: SessionWaiter) -> None:
        async def take() -> None:
            await waiter.take(self._event)
            await deliver(self._host, self._event)

        await self._fetch_pictures()
        with suppress(PluginError):
            await self._host.plugins.guard.run(
                Handler(waiter.scope, "session_waiter", take, None, HANDLER_TIMEOUT)
            )
        self._event.stop_event()

    async def _call(self, handler: Handler, arguments: dict[str, Any]) -> None:
        host, event, began = self._host, self._event, perf_counter()
        while not handler.scope.is_open:  # Its plugin was reloaded while an earlier handler ran.
            await handler.scope.replaced.wait()
            key = handler.scope.plugin_id, handler.name
            if not (same := [each for each in self._handlers() if (each.scope.plugin_id, each.name) == key]):
                return
            handler = same[0]
        listener: Listener = handler.item
        try:
            await host.plugins.guard.run(handler, event, **arguments)
        except PluginError as failure:
            await self._fail(listener, failure)
        finally:
            record(listener.kind, handler.name, began, plugin=handler.scope.plugin_id)

    async def _fail(self, listener: Listener, failure: PluginError) -> None:
        """Only a command's failure ends the event: a listener's must not silence the chat."""
        host, event, error = self._host, self._event, failure.cause or failure
        event.clear_result()
        await host.plugins.bus.report(self._source, failure.as_event(listener.kind))
        trace = "".join(traceback.format_exception(error))
        details = listener.plugin_name, failure.handler.name, error, trace
        await emit(host, EventType.OnPluginErrorEvent, event, *details)
        if listener.named and not event.is_stopped():
            shown = self._prefix + listener.named.get_complete_command_names()[0]
            said = failure.reason if is_for_user(error) else host.config.text("command_failed", command=shown)
            raise StopError(said)
