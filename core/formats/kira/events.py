"""`ctx.event_bus`. A subscription is a hook of the plugin that makes it, so it ends with that plugin."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import uuid4

from core.chat import BatchEvent, CustomEvent
from core.formats.kira.handlers import Function, add_handler, remove_handlers
from core.formats.kira.lacking import View, lacking
from core.formats.kira.messages import MessageProcessor
from core.host import Host
from core.plugin import Priority
from core.plugin.marks import HookMark

__all__ = ["EventBus", "SystemEvent"]

HOOK = "system_event"
MEMORY_UPDATED = "session_memory_updated"
MEMORY_WRITTEN = "session_memory_written"
SESSION_DELETED = "session_deleted"


@dataclass
class SystemEvent:
    event_type: str
    payload: Any
    source: str
    timestamp: datetime = field(default_factory=datetime.now)
    event_id: str = field(default_factory=lambda: str(uuid4()))
    priority: int = 0
    metadata: dict[str, Any] = field(default_factory=dict)


def session_event(event_type: str, sid: str, **payload: object) -> SystemEvent:
    return SystemEvent(event_type, {"session": sid, **payload}, "session_manager")


class EventBus(View):
    known_as = "ctx.event_bus"

    def __init__(self, host: Host) -> None:
        self._host = host
        self._processor = MessageProcessor(host)

    async def publish(self, event: object) -> None:
        if isinstance(event, CustomEvent):
            await self._host.plugins.bus.emit("custom_event", event)
        elif hasattr(event, "event_type"):
            await self._host.plugins.bus.emit(HOOK, event)
        else:
            await self._processor.handle_event(event)

    def subscribe(self, event_type: str, handler: Function) -> None:
        if not isinstance(event_type, str):
            raise lacking("subscriptions to a class of events (use the hooks of `on`)")
        subscription = _Subscription(self._host, event_type, handler)
        name = getattr(handler, "__name__", HOOK)
        add_handler(name, subscription.on_event, HookMark(HOOK, Priority.MEDIUM), subscription)
        # What Roost does itself to a history is told by hooks of its own.
        if event_type == MEMORY_UPDATED:
            add_handler(name, subscription.on_turn, HookMark("final_result", Priority.SYS_HIGH), subscription)
        elif event_type == SESSION_DELETED:
            add_handler(name, subscription.on_reset, HookMark("chat_reset", Priority.MEDIUM), subscription)

    def unsubscribe(self, event_type: str, handler: Function) -> None:
        meant = _Subscription(self._host, event_type, handler)
        remove_handlers(lambda each: each.item == meant)


@dataclass
class _Subscription:
    host: Host
    event_type: str
    handler: Function

    async def on_event(self, event: SystemEvent) -> None:
        """Handlers expect that nothing waits for them. The plugin's scope keeps the task."""
        if event.event_type == self.event_type:
            asyncio.ensure_future(self.handler(event))  # noqa: RUF006

    async def on_turn(self, event: BatchEvent, result: object) -> None:
        """A turn that was stopped is not yet in the history."""
        for turn in [] if event.is_stopped else await self.host.history.read(event.sid, 1):
            await self.on_event(session_event(MEMORY_UPDATED, event.sid, new_chunk=turn))

    async def on_reset(self, sid: str) -> None:
        await self.on_event(session_event(SESSION_DELETED, sid, old_memory=[]))
