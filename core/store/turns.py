"""Turns: the journal of those that are running, and the history that the finished ones make."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from core.base.fastjson import Json, as_text, loads
from core.chat import Image, Message, MessageChain
from core.llm.message import Messages
from core.llm.plain import PlainMessages
from core.store import journal
from core.store.database import Database, Ids, Statement
from core.store.history_cache import HistoryCache, StoredTurn
from core.store.records import TurnRecord

_COLUMNS = "id, started, sid, messages, said, outcome, kept, ms, input_tokens, output_tokens, trace"
SELECT = f"SELECT {_COLUMNS}, {journal.STEPS} FROM turns"
LATEST = "SELECT messages, started FROM turns WHERE sid = ? AND kept = 1 ORDER BY id DESC LIMIT ?"
_SAVE = f"""INSERT INTO turns ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
            SET messages = ?4, said = ?5, outcome = ?6, kept = ?7, ms = ?8, input_tokens = ?9,
                output_tokens = ?10, trace = ?11"""
_LINK = "UPDATE inbox SET state = ?, turn_id = ? WHERE id = ?"
WITHDRAWN = "[This message was deleted.]"
_IS_TAKEN = "SELECT 1 FROM turns WHERE id = ?"


class Turns:
    def __init__(self, database: Database, ids: Ids) -> None:
        self._database = database
        self._ids = ids
        self.cache = HistoryCache()

    def new_record(self, sid: str, entry_ids: Sequence[int] = ()) -> TurnRecord:
        return TurnRecord(*self._ids.next(), sid, list(entry_ids))

    def prepare_save(self, turn: TurnRecord) -> tuple[list[Statement], Callable[[], None]]:
        """For a transaction: what saves the turn as it is now, and what to call after the commit."""
        entries = [("closed" if turn.outcome else "flush", turn.id, number) for number in turn.entry_ids]
        if turn.saved and not turn.outcome:
            step, stepped = journal.step(turn, turn.saved)
            return [step, (_LINK, entries)], partial(setattr, turn, "saved", stepped)
        kept = bool(turn.outcome and turn.keep and turn.messages)
        messages = as_text(turn.messages)
        stored = StoredTurn.of(messages, turn.messages, turn.started) if kept else None
        counts = (turn.ms, turn.input_tokens, turn.output_tokens, as_text(turn.trace))
        row = (turn.id, turn.started, turn.sid, messages, turn.said, turn.outcome, int(kept), *counts)
        saved = None if turn.outcome else journal.snapshot(turn)
        statements: list[Statement] = [(_SAVE, [row]), (_LINK, entries)]
        if turn.saved:
            statements.append((journal.CLEAR, [(turn.id,)]))

        def update_cache() -> None:
            turn.saved = saved
            if stored:
                self.cache.extend(turn.sid, turn.id, stored)

        return statements, update_cache

    def amend(self, turn: TurnRecord) -> asyncio.Future[Any]:
        """Commit later changes to a finished turn's messages and trace."""
        row = (as_text(turn.messages), as_text(turn.trace), turn.id)
        sql = "UPDATE turns SET messages = ?, trace = ? WHERE id = ?"
        return self._database.change((sql, [row]), then=lambda: self.cache.forget(turn.sid))

    async def get(self, turn_id: int) -> TurnRecord | None:
        """Its `keep` says whether it is in the history now, and it has no `entry_ids`."""
        return next(map(decode_turn, await self._database.rows(f"{SELECT} WHERE id = ?", turn_id)), None)

    async def cut_off_in_tools(self) -> set[int]:
        """The unfinished turns whose journal ends with the model's call for tools."""
        sql = f"{SELECT} WHERE id IN (SELECT turn_id FROM inbox WHERE state <> 'closed')"
        turns = map(decode_turn, await self._database.rows(sql))
        return {turn.id for turn in turns if turn.messages and turn.messages[-1]["role"] == "assistant"}

    async def read(self, sid: str, turns: int) -> list[Messages]:
        return [turn.messages() for turn in await self._latest(sid, turns)]

    async def messages(self, sid: str, turns: int, hold_bytes: int = 0) -> Iterable[Json]:
        """What `read` gives, as one sequence. Up to `hold_bytes`, it begins where it did the last time."""
        found = await self._latest(sid, turns)
        if hold_bytes and found:
            found = self.cache.window(sid, found, hold_bytes)
        if len(plain := [turn.items for turn in found if turn.is_plain]) == len(found):
            return PlainMessages(plain)
        return [message for turn in found for message in turn.messages()]

    def latest_start(self, sid: str) -> float | None:
        """When the newest turn of the history began. It is known just after `messages`."""
        return found[-1].started if (found := self.cache.get(sid, 1)) else None

    async def older(self, sid: str, skip: int, after: int = 0, limit: int = 50) -> dict[int, Messages]:
        sql = """SELECT id, messages FROM turns WHERE sid = ? AND kept = 1 AND id > ?
                 ORDER BY id DESC LIMIT ? OFFSET ?"""
        rows = await self._database.rows(sql, sid, after, limit, skip)
        return {number: loads(messages) for number, messages in reversed(rows)}

    async def append(self, sid: str, messages: Messages) -> None:
        turn = TurnRecord(*self._ids.next(), sid, messages=messages, outcome="added")
        statements, update_cache = self.prepare_save(turn)
        await self._database.change(*statements, then=update_cache)

    async def replace(self, sid: str, turns: list[Messages]) -> None:
        """The old turns leave the history. They stay with their traces, until those expire."""
        newest, now = self._ids.next()
        rows = [(now, sid, as_text(turn), 0, "added", 1, 0, 0, 0, None) for turn in turns]

        def commit(db: Any) -> None:
            db.execute("DELETE FROM turns WHERE sid = ? AND kept = 1 AND outcome = 'added'", (sid,))
            db.execute("UPDATE turns SET kept = 0 WHERE sid = ? AND kept = 1", (sid,))
            # Below the chat's open messages, so that a turn which is running stays the newest.
            sql = "SELECT min(id) FROM inbox WHERE state <> 'closed' AND sid = ?"
            number = db.execute(sql, (sid,)).fetchone()[0] or newest
            for row in reversed(rows):
                while db.execute(_IS_TAKEN, (number := number - self._ids.step,)).fetchone():
                    pass
                db.execute(_SAVE, (number, *row))

        await self._database.write(commit, lambda _: self.cache.forget(sid))

    async def _latest(self, sid: str, count: int) -> list[StoredTurn]:
        if count <= 0:
            return []
        if (found := self.cache.get(sid, count)) is not None:
            return found

        def read(db: Any) -> list[StoredTurn]:
            rows = db.execute(LATEST, (sid, count)).fetchall()
            return [StoredTurn.of(json, loads(json), time) for json, time in reversed(rows)]

        # Through the writer, so that the cache is filled in order with the writes that change it.
        return await self._database.write(read, lambda turns: self.cache.put(sid, count, turns))


def decode_turn(row: Sequence[Any]) -> TurnRecord:
    """From a row of `SELECT`."""
    number, started, sid, messages, said, outcome, kept, *counts, trace, steps = row
    turn = TurnRecord(number, started, sid, [], loads(messages), said, outcome, bool(kept), *counts)
    turn.trace = loads(trace or "[]")
    if steps:
        journal.replay(turn, steps)
    if steps or not outcome:
        turn.saved = journal.snapshot(turn)
        turn.saved.spans = 0  # A turn that is resumed begins its trace anew.
    return turn


def rewrite(messages: Messages, old: Message, new: MessageChain | None) -> None:
    """Change what a turn's messages hold of one chat message. With no chain, it is withdrawn."""
    before, after = old.message_str or old.chain.render(), WITHDRAWN if new is None else new.render()
    label, role = f"message {old.message_id}): ", "assistant" if old.sender.user_id == old.self_id else "user"
    for message in messages:
        if message["role"] == role and before and before in (text := str(message["content"] or "")):
            start = text.find(label + before) + 1
            head, found, tail = (
                text[start:].partition(label[1:] + before) if start else text.rpartition(before)
            )
            message["content"] = text[:start] + head + found.removesuffix(before) + after + tail
            if new is None and old.chain.find_all(Image):
                message.pop("images", None)
            return
