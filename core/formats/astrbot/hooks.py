"""Calling the hooks of all AstrBot plugins, and sending an event's result through them."""

from __future__ import annotations

import inspect
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any

from core import chat
from core.formats.astrbot.api.components import At, Reply
from core.formats.astrbot.api.decorators import EventType
from core.formats.astrbot.api.events import AstrMessageEvent
from core.formats.astrbot.events import source_of
from core.host import Host
from core.runtime.guard import without_deadline


class Envelope(chat.ChatEvent):
    """An AstrBot event as the bus reads one, to apply the chat's rules and to see a stop."""

    def __init__(self, event: AstrMessageEvent, source: chat.ChatEvent) -> None:
        self.event = event
        self.session, self.adapter = source.session, source.adapter
        self._source = source

    @property
    def askers(self) -> list[chat.Message]:
        return self._source.askers

    @property
    def is_stopped(self) -> bool:  # type: ignore[override]
        return self.event.is_stopped()


async def emit(host: Host, kind: EventType, event: AstrMessageEvent, *arguments: Any) -> None:
    if host.plugins.bus.has(kind.hook):
        with without_deadline():  # Each hook has its own.
            await host.plugins.bus.emit(kind.hook, Envelope(event, source_of(host, event)), *arguments)


async def deliver(host: Host, event: AstrMessageEvent) -> None:
    """Send the event's result, if it has one, and clear it."""
    event._force_stopped = event.is_stopped()
    try:
        if (result := event.get_result()) and result.chain:
            await emit(host, EventType.OnDecoratingResultEvent, event)
            if result := event.get_result():
                if not all(isinstance(part, At | Reply) for part in result.chain or ()):
                    with suppress(chat.ActionError):  # It is in the log, and the handler goes on.
                        await event.send(result)
                await emit(host, EventType.OnAfterMessageSentEvent, event)
    finally:
        event._force_stopped = event.is_stopped()
        event.clear_result()


async def results_of(called: Any) -> AsyncGenerator[Any, None]:
    """What a call gave, whether it was to a generator, to a coroutine or to a plain function."""
    while inspect.isawaitable(called):
        called = await called
    if not inspect.isasyncgen(called):
        yield called
        return
    async with aclosing(called) as values:
        async for value in values:
            yield value
