"""An isolated plugin's calls into the host, with the API's objects as arguments and results."""

from __future__ import annotations

import asyncio
import itertools
from concurrent.futures import Future
from contextvars import ContextVar
from functools import partial
from typing import Any

from core.base.errors import OwnerError
from core.chat import ChatEvent, Media, MessageChain, SendResult, Session

from ....workers.child.host import Host, HostError
from .mirror import Mirror, refuse, thaw_error

REMOTE_METHODS = {
    "messages": ("edit", "delete", "react"),
    "members": ("mute", "unmute", "kick", "ban", "unban", "get", "list"),
    "history": ("messages", "message", "talk", "search"),
    "chats": ("sessions", "alert"),
    "schedule": ("add", "remove", "timers"),
    "clock": ("now", "monotonic", "sleep"),
}
"""The methods of `ctx`'s members that a worker calls as they are."""
NOT_ASYNC = {"chats.alert", "schedule.timers", "clock.now", "clock.monotonic"}

calling_chat: ContextVar[str | None] = ContextVar("calling_chat", default=None)
"""A task that outlasts its handler still works for that handler's chat."""


class HostCalls:
    def __init__(self, host: Host) -> None:
        self._host = host

    def start(self, name: str, /, *args: Any, **kwargs: Any) -> Future[Any]:
        arguments = Mirror(in_host=False).freeze([args, kwargs])
        return self._host.ask(name, arguments=arguments, chat=calling_chat.get())

    async def ask(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return _outcome(await asyncio.wrap_future(self.start(name, *args, **kwargs)))
        except HostError as error:
            raise OwnerError(str(error)) from None

    def ask_and_block(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """For a method that is not async. Another thread reads the answer."""
        return _outcome(self.start(name, *args, **kwargs).result())

    async def send(self, session: str | Session, chain: MessageChain) -> SendResult:
        result: SendResult = await self.ask("send", str(session), chain)
        return result

    async def fetch(self, media: Media) -> bytes:
        return bytes(await self.ask("fetch", media))

    async def keep(self, data: bytes, name: str | None, mime: str | None) -> str:
        return str(await self.ask("keep", data, name, mime))


class Remote:
    """A member of `ctx` that lives in the host."""

    def __init__(self, host: HostCalls, member: str) -> None:
        self._host = host
        self._member = member

    def __getattr__(self, name: str) -> Any:
        method = f"{self._member}.{name}"
        if name not in REMOTE_METHODS[self._member]:
            refuse(f"ctx.{method}")
        return partial(self._host.ask_and_block if method in NOT_ASYNC else self._host.ask, method)


class Questions:
    def __init__(self, host: HostCalls) -> None:
        self._host = host
        self._numbers = itertools.count()

    async def ask(
        self, event: ChatEvent, question: MessageChain, choices: list[str], timeout: float, users: set[str]
    ) -> Any:
        number = next(self._numbers)
        try:
            return await self._host.ask(
                "ask", number, event.session, event.adapter, question, choices, timeout, list(users)
            )
        except asyncio.CancelledError:
            self._host.start("cancel_question", number)  # Or it would take the user's next message.
            raise


def _outcome(answer: dict[str, Any]) -> Any:
    if "error" in answer:
        raise thaw_error(answer["error"])
    return Mirror(in_host=False).thaw(answer["result"])
