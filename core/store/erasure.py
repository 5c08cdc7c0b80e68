"""Removing what one user has said, wherever it is held."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from core.base.fastjson import as_text, loads
from core.chat import Media, MessageChain
from core.chat.codec import decode_chain, decode_message, encode_chain
from core.store import journal, turns
from core.store.database import Database
from core.store.media import DIGEST_LENGTH
from core.store.records import Held, InboxEntry, OutboxEntry, TurnRecord
from core.store.redaction import REMOVED, Redactor, authors_in, phrases_in, remove_from, remover
from core.store.retention import ROWS_AT_ONCE, unused

_ON_ADAPTER = "sid > :adapter || ':' AND sid < :adapter || ';'"
_IS_PRIVATE = "(sid = :private OR substr(sid, 1, length(:private) + 1) = :private || '/')"
_IS_THEIRS = "json_extract(body, '$.sender[0]') = :id"
_MAY_REFER = """(instr(body, '"type":"reply"') > 0 OR instr(body, '"type":"forward"') > 0
                 OR instr(body, :quoted_id) > 0 OR instr(body, '[Forwarded from ') > 0)"""
_IN_TURNS = "IN (SELECT CAST(value AS BIGINT) FROM json_each(:turns))"
# Inbox rows expire before the history does. After that, a turn is known by its chat or by what it names.
_MAY_HOLD = f"""{_IS_PRIVATE} OR id {_IN_TURNS} OR instr(messages, '(id ' || :escaped_id) > 0
                OR instr(messages, '[At ' || :escaped_id) > 0 OR instr(messages, '[Reply ID: ') > 0"""
_NAMES_THEM = "EXISTS (SELECT 1 FROM json_each(users) WHERE value = ?)"
# The row stays, so that a message which is delivered again is still known as a duplicate.
_BLANK = "UPDATE inbox SET trace = NULL, body = ? WHERE id = ?"
_NOTHING: dict[str, object] = dict.fromkeys(["raw_message", "extra", "title", "occurrence"]) | {
    "chain": [],
    "sender": ["unknown", None, {}, False],
}
_DISTINCTIVE = 12
"""Bytes. A shorter phrase in somebody else's passage may be there by chance."""
_KEPT_FILE = re.compile(rf"media[/\\]+([0-9a-f]{{{DIGEST_LENGTH}}}[\w.-]*)")


class Erasure:
    """Rows are found without holding up the writer, and then read again and changed a few at a time."""

    def __init__(self, database: Database, user: str) -> None:
        self._database = database
        self._user = user
        adapter, _, user_id = user.partition(":")
        self._private = f"{adapter}:dm:{user_id}"
        self._values = {"adapter": adapter, "id": user_id, "private": self._private}
        self._values |= {"quoted_id": as_text(user_id), "escaped_id": as_text(user_id)[1:-1]}
        self._redactor = Redactor(user_id)
        self._sids = {self._private}
        self._paths: set[str] = set()
        self._quoted: set[str] = set()
        """All that was taken out of others' messages."""
        self._phrases: dict[int, set[str]] = defaultdict(set)
        """By turn: what was taken out of the messages that it read."""
        self._spoke_in: dict[int, bool] = {}
        """By turn: whether they addressed the bot in it."""
        self._unanswered: set[int] = set()
        """The turns whose answers go."""

    async def run(self, held: Callable[[], Iterable[Held]]) -> tuple[set[str], set[str]]:
        """Returns the chats whose history or files are affected, and the attachments that are now unused."""
        await self._each("inbox", _IS_THEIRS, self._remove_message)
        await self._each("transcript", f"{_IS_PRIVATE} OR is_own = 0 AND {_IS_THEIRS}", self._remove_message)
        for table in ("inbox", "transcript", "outbox"):
            await self._each(table, _MAY_REFER, self._redact_message)
        by_chat: dict[str, set[str]] = defaultdict(set)
        for each in held():
            if isinstance(each, InboxEntry):
                by_chat[each.sid] |= self._redactor.message(each.sid, each.message)
            elif isinstance(each, TurnRecord):
                self._redactor.turn(each.sid, each.messages, by_chat[each.sid])
        await self._each("turns", _MAY_HOLD, self._redact_turn)
        await self._each("transcript", f"is_own = 1 AND turn_id {_IN_TURNS}", self._redact_answer)
        await self._each("outbox", f"turn_id {_IN_TURNS}", self._redact_answer)
        for each in held():
            if isinstance(each, OutboxEntry):
                self._redactor.chain(each.sid, each.chain)
                if phrases := self._phrases.get(each.turn_id or 0):
                    remove_from(each.chain, phrases | self._redactor.names)
        await self._database.write(self._remove_the_rest)
        return self._sids, await unused(self._database, self._paths)

    async def _each(self, table: str, condition: str, change: Callable[[Any, str, int], None]) -> None:
        sql = f"SELECT id FROM {table} WHERE {_ON_ADAPTER} AND ({condition}) ORDER BY id"
        values = self._values | {"turns": as_text(list(self._phrases))}
        rows = await self._database.read_long(lambda db: [*db.execute(sql, values)])

        def commit(some: list[Any], db: Any) -> None:
            for (number,) in some:
                change(db, table, number)

        for start in range(0, len(rows), ROWS_AT_ONCE):
            await self._database.write(partial(commit, rows[start : start + ROWS_AT_ONCE]))

    def _remove_message(self, db: Any, table: str, number: int) -> None:
        for sid, turn_id, body in _row(db, table, number):
            blank = as_text(body | _NOTHING)
            body.pop("sid", None)
            message = decode_message(body, sid)
            if str(message.sender.user_id) == self._redactor.user_id:
                self._redactor.learn(sid, message)
            if message.chain.find_all(Media):
                self._sids.add(sid)  # A plugin may have put the file in the chat's working folder.
            self._note_files(phrases_in(message.chain))
            if turn_id:
                self._phrases[turn_id] |= {message.chain.render()}
                self._spoke_in[turn_id] = self._spoke_in.get(turn_id) or bool(message.is_mentioned)
            if table == "inbox":
                db.execute(_BLANK, (blank, number))
            else:
                db.execute("DELETE FROM transcript WHERE id = ?", (number,))

    def _redact_message(self, db: Any, table: str, number: int) -> None:
        for sid, turn_id, body in _row(db, table, number):
            if removed := self._redactor.chain(sid, chain := decode_chain(body["chain"])):
                _rewrite(db, table, number, body, chain)
                self._note_files(removed)
                self._quoted |= removed
                if turn_id:
                    self._phrases[turn_id] |= removed

    def _redact_turn(self, db: Any, _: str, number: int) -> None:
        for turn in map(turns.decode_turn, db.execute(f"{turns.SELECT} WHERE id = ?", (number,)).fetchall()):
            user, authors = self._redactor.user_id, authors_in(turn.messages)
            before = as_text(turn.messages)
            is_private = turn.sid.partition("/")[0] == self._private
            is_unlabelled = number in self._spoke_in and user not in authors
            if is_private or is_unlabelled or set(authors) == {user}:
                db.execute("DELETE FROM turns WHERE id = ?", (number,))
                self._unanswered.add(number)
                self._phrases.setdefault(number, set())
            else:
                removed = self._redactor.turn(turn.sid, turn.messages, self._phrases.get(number, ()))
                if as_text(turn.messages) == before:
                    continue
                self._phrases[number] |= removed
                if turn.outcome and self._spoke_in.get(number, authors[-1:] == [user]):
                    # An answer to their question is about it, in whatever words.
                    turn.messages[1:] = [{"role": "assistant", "content": REMOVED}]
                    self._unanswered.add(number)
                for message in turn.messages if turn.outcome else ():
                    message.pop("provider_data", None)
                row = (as_text(turn.messages), turn.said, number)
                db.execute("UPDATE turns SET messages = ?, said = ?, trace = NULL WHERE id = ?", row)
                db.execute(journal.CLEAR, (number,))
            self._sids.add(turn.sid)
            self._note_files([before])  # A file that was fetched for its turn is named in that turn alone.

    def _redact_answer(self, db: Any, table: str, number: int) -> None:
        for _, turn_id, body in _row(db, table, number):
            chain = decode_chain(body["chain"])
            if turn_id in self._unanswered and table == "transcript":
                self._note_files(phrases_in(chain))
                db.execute("DELETE FROM transcript WHERE id = ?", (number,))
            else:
                remove_from(chain, self._phrases[turn_id] | self._redactor.names)
                _rewrite(db, table, number, body, chain)

    def _remove_the_rest(self, db: Any) -> None:
        remove = remover(each for each in self._quoted if len(each.encode()) >= _DISTINCTIVE)
        # What others have had the bot remember may quote them. Documents belong to no user.
        sql = "SELECT id, text FROM passages WHERE instr(users, ?) > 0"
        others = db.execute(sql, (f'"{self._values["adapter"]}:',)).fetchall() if self._quoted else []
        quoting = [(number,) for number, text in others if remove(text) != text]
        db.executemany("DELETE FROM passages WHERE id = ?", quoting)
        if db.execute(f"DELETE FROM passages WHERE {_NAMES_THEM}", (self._user,)).rowcount or quoting:
            self._database.words.purge(db)
        db.execute(f"UPDATE audit SET detail = '' WHERE {_NAMES_THEM}", (self._user,))

    def _note_files(self, texts: Iterable[str]) -> None:
        self._paths.update(f"data/media/{name}" for text in texts for name in _KEPT_FILE.findall(text))


def _row(db: Any, table: str, number: int) -> list[Any]:
    """Empty if it has gone meanwhile."""
    rows = db.execute(f"SELECT sid, turn_id, body FROM {table} WHERE id = ?", (number,)).fetchall()
    return [(sid, turn_id, loads(body)) for sid, turn_id, body in rows]


def _rewrite(db: Any, table: str, number: int, body: Any, chain: MessageChain) -> None:
    body |= {"chain": encode_chain(chain)} | dict.fromkeys(body.keys() & {"raw_message", "extra"})
    db.execute(f"UPDATE {table} SET body = ? WHERE id = ?", (as_text(body), number))
