"""A chat's transcript and history, as plugins see them."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime, timedelta

from core.base.clock import Clock
from core.chat import Message, Session
from core.config import Config
from core.llm.message import Messages, as_stored
from core.plugin.api import Moment
from core.runtime.registry import Registry
from core.store import Store
from core.tools.command_line import find_command

RESETS = "\nresets"
"""The stored values that hold the time of each chat's last reset. No plugin's id has a line break."""
PAGE = 1000


class History:
    def __init__(self, store: Store, clock: Clock, config: Callable[[], Config], registry: Registry) -> None:
        self._config = config
        self._registry = registry
        self._store = store
        self._clock = clock

    async def read(self, sid: str | Session, turns: int) -> list[Messages]:
        return await self._store.turns.read(str(sid), turns)

    async def older(
        self, sid: str | Session, skip: int, after: int = 0, limit: int = 50
    ) -> dict[int, Messages]:
        return await self._store.turns.older(str(sid), skip, after, limit)

    async def append(self, sid: str | Session, messages: Messages) -> None:
        await self._store.turns.append(str(sid), as_stored(messages))

    async def replace(self, sid: str | Session, turns: list[Messages]) -> None:
        await self._store.turns.replace(str(sid), [as_stored(turn) for turn in turns])

    async def messages(
        self, sid: str | Session, since: Moment = None, until: Moment = None, limit: int = 10_000
    ) -> list[Message]:
        times = self._time_of(since), self._time_of(until)
        return list(await self._store.transcript.messages(str(sid), *times, limit=limit))

    async def talk(self, sid: str | Session, since: Moment = None, limit: int = 10_000) -> list[Message]:
        sid, start = str(sid), max(self._time_of(since) or 0, await self._last_reset(sid))
        found: list[Message] = []
        before = None
        while len(found) < limit and (
            page := await self._store.transcript.messages(sid, start, None, before, PAGE)
        ):
            before = page[0].id
            found += [
                each
                for each in page[::-1]
                if (each.turn_id if each.is_own else not self._is_command(sid, each))
            ]
        return found[:limit][::-1]

    async def search(self, sid: str | Session, query: str, limit: int = 10) -> list[Message]:
        return list(await self._store.transcript.search(str(sid), query, await self._last_reset(sid), limit))

    async def message(self, sid: str | Session, message_id: str) -> Message | None:
        return await self._store.transcript.find(str(sid), message_id)

    async def _last_reset(self, sid: str | Session) -> float:
        return float(await self._store.values_of(RESETS).get(str(sid), 0))

    def _is_command(self, sid: str, message: Message) -> bool:
        prefix = self._config().for_chat(sid).command_prefix
        return find_command(message, prefix, self._registry.live.command_names) is not None

    def _time_of(self, moment: Moment) -> float | None:
        if isinstance(moment, timedelta):
            return self._clock.now() - moment.total_seconds()
        return moment.timestamp() if isinstance(moment, datetime) else moment
