"""Turns: the journal of those that are running, and the history that the finished ones make."""

from __future__ import annotations

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from sqlite3 import Connection
from typing import Any

from core.base.fastjson import dumps, loads
from core.store import outbox
from core.store.database import Database
from core.store.outbox import OutboxEntry

Messages = list[dict[str, Any]]

CACHED_CHATS = 1000
CACHED_BYTES = 8 * 2**20

_SAVE = "INSERT OR REPLACE INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, ?, CAST(? AS TEXT), CAST(? AS TEXT))"
_IS_TAKEN = "SELECT 1 FROM turns WHERE id = ?"
LATEST = "SELECT CAST(messages AS BLOB) FROM turns WHERE sid = ? AND kept = 1 ORDER BY id DESC LIMIT ?"


@dataclass(eq=False, slots=True)
class TurnRecord:
    id: int
    sid: str
    entry_ids: list[int] = field(default_factory=list)
    messages: Messages = field(default_factory=list)
    said: int = 0
    outcome: str | None = None
    """None while the turn runs."""
    keep: bool = True
    """Whether it enters the history when it ends."""
    ms: float = 0
    input_tokens: int = 0
    output_tokens: int = 0
    trace: list[dict[str, Any]] = field(default_factory=list)


@dataclass(slots=True)
class _Cached:
    limit: int
    turns: list[bytes]
    """As JSON: that is compact, and every reader gets a copy that it may change."""
    last_id: int = 0


class Turns:
    def __init__(self, database: Database, new_id: Callable[[], int]) -> None:
        self._database = database
        self._new_id = new_id
        self._cache: OrderedDict[str, _Cached] = OrderedDict()
        self._cached_bytes = 0

    def save(
        self, turn: TurnRecord, sends: Sequence[OutboxEntry] = (), then: Callable[[], None] | None = None
    ) -> asyncio.Future[None]:
        """Commit a turn's state with what it sends. With an outcome, that closes its inbox entries too."""
        kept = bool(turn.outcome and turn.keep and turn.messages)
        messages = dumps(turn.messages)
        counts = (turn.said, turn.ms, turn.input_tokens, turn.output_tokens)
        row = (turn.id, turn.sid, kept, turn.outcome, *counts, messages, dumps(turn.trace))
        entries = [("closed" if turn.outcome else "flush", turn.id, number) for number in turn.entry_ids]
        outgoing = [entry.row() for entry in sends]

        def commit(db: Connection) -> None:
            db.execute(_SAVE, row)
            db.executemany("UPDATE inbox SET state = ?, turn_id = ? WHERE id = ?", entries)
            db.executemany(outbox.INSERT, outgoing)

        def committed(_: None) -> None:
            if kept:
                self._extend_cache(turn, messages)
            if then:
                then()

        return self._database.write(commit, committed)

    def amend(self, turn: TurnRecord) -> asyncio.Future[Any]:
        """Commit later changes to a finished turn's messages and trace."""
        row = (dumps(turn.messages), dumps(turn.trace), turn.id)
        sql = "UPDATE turns SET messages = CAST(? AS TEXT), trace = CAST(? AS TEXT) WHERE id = ?"
        return self._database.write(lambda db: db.execute(sql, row), lambda _: self.uncache(turn.sid))

    async def resume(self, turn_id: int) -> TurnRecord | None:
        sql = "SELECT sid, messages, said, input_tokens, output_tokens, trace FROM turns WHERE id = ?"
        if row := await self._database.read(lambda db: db.execute(sql, (turn_id,)).fetchone()):
            turn = TurnRecord(
                turn_id, row[0], messages=loads(row[1]), said=row[2], trace=loads(row[5] or "[]")
            )
            turn.input_tokens, turn.output_tokens = row[3:5]
            return turn
        return None

    async def cut_off_in_tools(self) -> set[int]:
        """The unfinished turns whose journal ends with the model's call for tools."""
        sql = """SELECT id FROM turns WHERE id IN (SELECT turn_id FROM inbox WHERE state <> 'closed')
                 AND json_extract(messages, '$[#-1].role') = 'assistant'"""
        return await self._database.read(lambda db: {row[0] for row in db.execute(sql)})

    async def read(self, sid: str, turns: int) -> list[Messages]:
        if turns <= 0:
            return []
        if (cached := self._cache.get(sid)) and cached.limit >= turns:
            self._cache.move_to_end(sid)
            found = cached.turns[-turns:]
        else:
            # Through the writer, so that the cache is filled in order with the writes that change it.
            found = await self._database.write(
                lambda db: [row[0] for row in db.execute(LATEST, (sid, turns)).fetchall()[::-1]],
                lambda found: self._put_cache(sid, _Cached(turns, found)),
            )
        return [loads(turn) for turn in found]

    async def older(self, sid: str, skip: int, after: int = 0, limit: int = 50) -> dict[int, Messages]:
        sql = """SELECT id, messages FROM turns WHERE sid = ? AND kept = 1 AND id > ?
                 ORDER BY id DESC LIMIT ? OFFSET ?"""
        rows = await self._database.read(lambda db: db.execute(sql, (sid, after, limit, skip)).fetchall())
        return {number: loads(messages) for number, messages in reversed(rows)}

    async def append(self, sid: str, messages: Messages) -> None:
        await self.save(TurnRecord(self._new_id(), sid, messages=messages, outcome="added"))

    async def replace(self, sid: str, turns: list[Messages]) -> None:
        """The old turns leave the history. They stay with their traces, until those expire."""
        rows = [(sid, True, "added", 0, 0, 0, 0, dumps(turn), None) for turn in turns]
        now = self._new_id()

        def commit(db: Connection) -> None:
            db.execute("DELETE FROM turns WHERE sid = ? AND kept = 1 AND outcome = 'added'", (sid,))
            db.execute("UPDATE turns SET kept = 0 WHERE sid = ? AND kept = 1", (sid,))
            # Below the chat's open messages, so that a turn which is running stays the newest.
            sql = "SELECT min(id) FROM inbox WHERE state <> 'closed' AND sid = ?"
            number = db.execute(sql, (sid,)).fetchone()[0] or now
            for row in reversed(rows):
                while db.execute(_IS_TAKEN, (number := number - 1,)).fetchone():
                    pass
                db.execute(_SAVE, (number, *row))

        await self._database.write(commit, lambda _: self.uncache(sid))

    def uncache(self, sid: str | None = None) -> None:
        for key in [sid] if sid else list(self._cache):
            if cached := self._cache.pop(key, None):
                self._cached_bytes -= sum(map(len, cached.turns))

    def _extend_cache(self, turn: TurnRecord, messages: bytes) -> None:
        cached = self._cache.get(turn.sid)
        if cached and cached.last_id < turn.id:
            self._put_cache(
                turn.sid, _Cached(cached.limit, [*cached.turns, messages][-cached.limit :], turn.id)
            )
        else:
            self.uncache(turn.sid)

    def _put_cache(self, sid: str, cached: _Cached) -> None:
        self.uncache(sid)
        self._cache[sid] = cached
        self._cached_bytes += sum(map(len, cached.turns))
        while len(self._cache) > CACHED_CHATS or self._cached_bytes > CACHED_BYTES:
            self.uncache(next(iter(self._cache)))
