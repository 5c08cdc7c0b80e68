"""An album arrives as one update for each picture, and nothing says which is the last."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from core.chat import KiraIMMessage, Reply

QUIET = 0.7
"""Seconds without another part, after which an album counts as complete. It has ten parts at most."""


@dataclass
class _Album:
    id: str
    message: KiraIMMessage
    timer: asyncio.TimerHandle
    committed: asyncio.Future[Awaitable[None]]


class Albums:
    """Stands before `host.receive`, and keeps each chat's messages in order."""

    def __init__(self, receive: Callable[[KiraIMMessage], Awaitable[None]]) -> None:
        self._receive = receive
        self._open: dict[str, _Album] = {}

    @property
    def are_open(self) -> bool:
        return bool(self._open)

    def receive(self, message: KiraIMMessage, album_id: str | None) -> Awaitable[None]:
        chat = str(message.session)
        if (album := self._open.get(chat)) and album.id != album_id:
            self._hand_over(chat)
        if album_id is None:
            return self._receive(message)
        loop = asyncio.get_running_loop()
        timer = loop.call_later(QUIET, self._hand_over, chat)
        if album := self._open.get(chat):
            album.timer.cancel()
            album.timer = timer
            _merge(album.message, message)
        else:
            album = self._open[chat] = _Album(album_id, message, timer, loop.create_future())
        return asyncio.ensure_future(_both(album.committed))

    def flush(self) -> None:
        for chat in list(self._open):
            self._hand_over(chat)

    def _hand_over(self, chat: str) -> None:
        album = self._open.pop(chat)
        album.timer.cancel()
        album.committed.set_result(asyncio.ensure_future(self._receive(album.message)))


def _merge(album: KiraIMMessage, part: KiraIMMessage) -> None:
    album.chain += [element for element in part.chain if not isinstance(element, Reply)]
    album.is_mentioned = album.is_mentioned or part.is_mentioned


async def _both(handed_over: asyncio.Future[Awaitable[None]]) -> None:
    await asyncio.shield(await asyncio.shield(handed_over))
