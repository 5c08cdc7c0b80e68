"""`session_waiter`: a handler takes the next messages of a chat for itself."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from copy import deepcopy
from dataclasses import dataclass, field
from functools import wraps
from typing import Any

from core.base.clock import Clock
from core.chat import MessageEvent
from core.formats.astrbot.api.events import AstrMessageEvent
from core.formats.astrbot.api.messages import session_of
from core.formats.compat.bot import running_host
from core.host import Host
from core.runtime.scope import Scope, current_scope

__all__ = ["DefaultSessionFilter", "SessionController", "SessionFilter", "SessionWaiter", "session_waiter"]


class SessionFilter:
    def filter(self, event: AstrMessageEvent) -> str:
        return event.unified_msg_origin


DefaultSessionFilter = SessionFilter


class SessionController:
    def __init__(self, clock: Clock, timeout: float) -> None:
        self.future: asyncio.Future[Exception | None] = asyncio.Future()
        self.history_chains: list[Any] = []
        self._clock = clock
        self._ends = clock.monotonic() + timeout
        self._changed: asyncio.Future[MessageEvent | None] = asyncio.Future()

    def stop(self, error: Exception | None = None) -> None:
        if not self.future.done():
            self.future.set_result(error)
        self._wake()

    def keep(self, timeout: float = 0, reset_timeout: bool = False) -> None:
        now = self._clock.monotonic()
        self._ends = (now if reset_timeout else self._ends) + timeout
        if self._ends <= now:
            self.stop()
        self._wake()

    def get_history_chains(self) -> list[Any]:
        return self.history_chains

    def _wake(self) -> None:
        if not self._changed.done():
            self._changed.set_result(None)


Callback = Callable[[SessionController, AstrMessageEvent], Awaitable[Any]]


@dataclass(eq=False)
class SessionWaiter:
    key: str
    session_filter: SessionFilter
    callback: Callback
    controller: SessionController
    records: bool
    scope: Scope
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def wants(self, event: AstrMessageEvent) -> bool:
        return not self.controller.future.done() and self.session_filter.filter(event) == self.key

    async def take(self, event: AstrMessageEvent) -> None:
        async with self.lock:
            if self.records:
                self.controller.history_chains.append(deepcopy(event.get_messages()))
            try:
                if not self.controller.future.done():
                    await self.callback(self.controller, event)
            except Exception as error:
                self.controller.stop(error)

    async def wait(self, host: Host, event: AstrMessageEvent) -> None:
        """Raises TimeoutError, which is also how /stop, a reload and a shutdown end it."""
        controller, ends = self.controller, None
        session, users = session_of(event.session), [event.get_sender_id()]
        while ends != controller._ends and not controller.future.done():
            ends, controller._changed = controller._ends, asyncio.Future()
            left = ends - host.clock.monotonic()
            await host.questions.wait_for(session, lambda _: False, left, users, until=controller._changed)
        if not controller.future.done():
            controller.stop(TimeoutError("nobody answered in time"))
        if error := controller.future.result():
            raise error


class Waiters(list[SessionWaiter]):
    """A bot's, oldest first."""

    def __init__(self, host: Host) -> None:
        super().__init__()


def session_waiter(timeout: float = 30, record_history_chains: bool = False) -> Callable[[Callback], Any]:
    def decorate(callback: Callback) -> Any:
        @wraps(callback)
        async def wait(event: AstrMessageEvent, session_filter: SessionFilter | None = None) -> None:
            host, scope, chosen = running_host(), current_scope(), session_filter or SessionFilter()
            assert scope
            controller, waiters = SessionController(host.clock, timeout), host.view(Waiters)
            waiter = SessionWaiter(
                chosen.filter(event), chosen, callback, controller, record_history_chains, scope
            )
            waiters.append(waiter)
            try:
                await waiter.wait(host, event)
            finally:
                waiters.remove(waiter)

        return wait

    return decorate
