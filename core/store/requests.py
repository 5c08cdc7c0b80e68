"""The newest requests to the model, for looking at. They gather in memory, so no turn waits for them."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Iterable
from contextvars import Context

from core.base.clock import Clock
from core.base.fastjson import Json, dumps, loads
from core.base.text import shorten
from core.chat.nesting import map_strings
from core.store.database import Database

GATHER_SECONDS = 2.0
GATHERED_REQUESTS = 100
GATHERED_BYTES = 2**19
"""A bot that asks more than either between two writes keeps the newest, so the cost has a ceiling."""
SHORTEST_TEXT = 100
KEPT_BYTES = 32 * 2**20

_ADD = """INSERT INTO requests
          VALUES ((SELECT coalesce(max(ends_at), 0) FROM requests) + ?4, ?1, ?2, ?3) ON CONFLICT DO NOTHING"""
_TRIM = "DELETE FROM requests WHERE ends_at <= (SELECT max(ends_at) FROM requests) - ?"
_OF_TURN = "SELECT body FROM requests WHERE turn_id = ? ORDER BY ends_at"


class Requests:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._clock = clock
        self._database = database
        self._gathered: deque[tuple[int, Json, float]] = deque(maxlen=GATHERED_REQUESTS)
        self._timer: asyncio.TimerHandle | None = None
        self._erased_up_to = 0

    def keep(self, turn_id: int, messages: Iterable[Json], tools: list[Json], tool_choice: object) -> None:
        if turn_id <= self._erased_up_to:
            return
        request: Json = {"messages": messages, "tools": tools, "tool_choice": tool_choice}
        self._gathered.append((turn_id, request, self._clock.now()))
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(GATHER_SECONDS, self.flush, context=Context())

    async def of(self, turn_id: int) -> list[Json]:
        self.flush()
        rows = await self._database.write(lambda db: db.execute(_OF_TURN, (turn_id,)).fetchall())
        return [loads(body) for (body,) in rows]

    async def erase(self, last_id: int) -> None:
        """Remove them all, and keep none that a turn up to this id goes on to make."""
        self._erased_up_to = last_id
        self._gathered.clear()
        await self._database.change(("DELETE FROM requests", [()]))

    def flush(self) -> None:
        if self._timer is None:
            return
        self._timer.cancel()
        rows: deque[tuple[int, bytes, float, int]] = deque()
        room = GATHERED_BYTES
        for turn_id, request, time in reversed(self._gathered):
            if (room := room - len(body := _encode(request))) < 0 and rows:
                break
            rows.appendleft((turn_id, body, time, len(body)))
        self._database.change_soon((_ADD, rows), (_TRIM, [(KEPT_BYTES,)]))
        self._gathered.clear()
        self._timer = None


def _encode(request: Json) -> bytes:
    if len(body := dumps(request)) <= GATHERED_BYTES:
        return body
    # Each step of a turn repeats those before it, so whole copies would add up to their square.
    whole = loads(dumps(request["messages"]))
    share = max(GATHERED_BYTES // max(len(whole), 1), SHORTEST_TEXT)
    return dumps(request | {"messages": map_strings(whole, lambda text: shorten(text, share))})
