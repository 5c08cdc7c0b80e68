"""Turns: the journal of those that are running, and the history that the finished ones make."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from sqlite3 import Connection
from typing import Any

from core.base.fastjson import Json, as_text, loads
from core.llm.message import Messages
from core.llm.plain import PlainMessages, are_plain
from core.store import outbox
from core.store.database import Database
from core.store.history_cache import HistoryCache, StoredTurn
from core.store.outbox import OutboxEntry

_SAVE = "INSERT OR REPLACE INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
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


class Turns:
    def __init__(self, database: Database, new_id: Callable[[], int]) -> None:
        self._database = database
        self._new_id = new_id
        self.cache = HistoryCache()

    def save(
        self, turn: TurnRecord, sends: Sequence[OutboxEntry] = (), then: Callable[[], None] | None = None
    ) -> asyncio.Future[None]:
        """Commit a turn's state with what it sends. With an outcome, that closes its inbox entries too."""
        kept = bool(turn.outcome and turn.keep and turn.messages)
        messages, is_plain = as_text(turn.messages), kept and are_plain(turn.messages)
        counts = (turn.said, turn.ms, turn.input_tokens, turn.output_tokens)
        row = (turn.id, turn.sid, int(kept), turn.outcome, *counts, messages, as_text(turn.trace))
        entries = [("closed" if turn.outcome else "flush", turn.id, number) for number in turn.entry_ids]
        outgoing = [entry.row() for entry in sends]

        def commit(db: Connection) -> None:
            db.execute(_SAVE, row)
            db.executemany("UPDATE inbox SET state = ?, turn_id = ? WHERE id = ?", entries)
            db.executemany(outbox.INSERT, outgoing)

        def committed(_: None) -> None:
            if kept:
                self.cache.extend(turn.sid, turn.id, StoredTurn(messages.encode(), is_plain))
            if then:
                then()

        return self._database.write(commit, committed)

    def amend(self, turn: TurnRecord) -> asyncio.Future[Any]:
        """Commit later changes to a finished turn's messages and trace."""
        row = (as_text(turn.messages), as_text(turn.trace), turn.id)
        sql = "UPDATE turns SET messages = ?, trace = ? WHERE id = ?"
        return self._database.write(lambda db: db.execute(sql, row), lambda _: self.cache.forget(turn.sid))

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
        return [loads(turn.json) for turn in await self._latest(sid, turns)]

    async def messages(self, sid: str, turns: int) -> Iterable[Json]:
        """What `read` gives, as one sequence."""
        found = await self._latest(sid, turns)
        if len(plain := [turn.json for turn in found if turn.is_plain]) == len(found):
            return PlainMessages.joined(plain)
        return [message for turn in found for message in loads(turn.json)]

    async def older(self, sid: str, skip: int, after: int = 0, limit: int = 50) -> dict[int, Messages]:
        sql = """SELECT id, messages FROM turns WHERE sid = ? AND kept = 1 AND id > ?
                 ORDER BY id DESC LIMIT ? OFFSET ?"""
        rows = await self._database.read(lambda db: db.execute(sql, (sid, after, limit, skip)).fetchall())
        return {number: loads(messages) for number, messages in reversed(rows)}

    async def append(self, sid: str, messages: Messages) -> None:
        await self.save(TurnRecord(self._new_id(), sid, messages=messages, outcome="added"))

    async def replace(self, sid: str, turns: list[Messages]) -> None:
        """The old turns leave the history. They stay with their traces, until those expire."""
        rows = [(sid, True, "added", 0, 0, 0, 0, as_text(turn), None) for turn in turns]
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

        await self._database.write(commit, lambda _: self.cache.forget(sid))

    async def _latest(self, sid: str, count: int) -> list[StoredTurn]:
        if count <= 0:
            return []
        if (found := self.cache.get(sid, count)) is not None:
            return found

        def read(db: Connection) -> list[StoredTurn]:
            rows = db.execute(LATEST, (sid, count)).fetchall()
            return [StoredTurn(json, are_plain(loads(json))) for (json,) in reversed(rows)]

        # Through the writer, so that the cache is filled in order with the writes that change it.
        return await self._database.write(read, lambda turns: self.cache.put(sid, count, turns))
