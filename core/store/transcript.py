"""Each chat as its people saw it: every message in and out. The inbox and the outbox add to it."""

import math
from collections.abc import Sequence
from typing import Any

from core.base.fastjson import Json, loads
from core.base.text import fix_surrogates
from core.chat import Group, Message, MessageChain, Reply
from core.chat.codec import decode_message, encode_chain
from core.store.bodies import body_text
from core.store.database import Database, Statement
from core.store.records import LARGEST_ID, PAGE, ChatSummary, TranscriptMessage
from core.store.search import best_matches

MAX_REMEMBERED_CHATS = 10_000
SEARCHED_MESSAGES = 50_000

ADD = "INSERT INTO transcript VALUES (?, ?, ?, ?, ?, ?, ?, ?)"

# An incoming message's turn is in its inbox row until that expires, which saves each turn a write.
TURN_ID = "coalesce(turn_id, (SELECT turn_id FROM inbox WHERE inbox.id = transcript.id))"
# The same goes for whether a wake word addressed it. In JSON, only a key can match these texts.
ROUTED_BODY = """coalesce((
    SELECT CASE WHEN CAST(json_extract(inbox.body, '$.is_mentioned') AS TEXT) IN ('1', 'true')
           THEN replace(replace(transcript.body, ',"is_mentioned":null', ',"is_mentioned":true'),
                        ',"is_mentioned":false', ',"is_mentioned":true')
           ELSE replace(transcript.body, ',"is_mentioned":true', ',"is_mentioned":false') END
    FROM inbox WHERE inbox.id = transcript.id), body)"""
_SELECT = f"SELECT id, time, sid, {TURN_ID}, is_own, body FROM transcript"
_PAGE = f"{_SELECT} WHERE sid = ? AND id < ? AND time >= ? AND time < ? ORDER BY id DESC LIMIT ?"
_FIND = f"{_SELECT} WHERE sid = ? AND message_id = ? ORDER BY id DESC LIMIT 1"
_BODIES = "SELECT id, body FROM transcript WHERE sid = ? AND time >= ? ORDER BY id DESC LIMIT ?"
_UNREAD_POSTS = f"{_SELECT} WHERE sid = ? AND is_unread_post = 1 ORDER BY id DESC LIMIT ?"
_CHATS = """SELECT chats.sid, count, id, time,
                   (SELECT body FROM transcript WHERE sid = chats.sid AND is_own = 0 ORDER BY id DESC LIMIT 1)
            FROM (SELECT sid, count(*) AS count, max(id) AS id FROM transcript GROUP BY sid) AS chats
            JOIN transcript USING (id) ORDER BY id DESC"""
_LAST_INCOMING = f"""{_SELECT} WHERE id IN (
    SELECT (SELECT id FROM transcript WHERE sid = chats.sid AND is_own = 0 AND message_id IS NOT NULL
            ORDER BY id DESC LIMIT 1)
    FROM (SELECT DISTINCT sid FROM transcript WHERE sid > ?1 || ':' AND sid < ?1 || ';') AS chats
) ORDER BY id DESC"""


class Transcript:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._without_posts: set[str] = set()
        """Chats that are known to have no unread post, which saves most turns a query."""

    async def messages(
        self,
        sid: str,
        since: float | None = None,
        until: float | None = None,
        before: int | None = None,
        limit: int = PAGE,
    ) -> list[TranscriptMessage]:
        """The latest `limit` from the time `since` to just before `until`, oldest first.

        The `id` of a page's first message is the `before` of the page that precedes it.
        """
        times = (since or 0, math.inf if until is None else until)
        values = (fix_surrogates(sid), LARGEST_ID if before is None else before, *times, max(limit, 0))
        return (await self._database.scan(_PAGE, *values, decode=_decode))[::-1]

    async def search(self, sid: str, query: str, since: float, limit: int) -> list[TranscriptMessage]:
        """The best first, among this chat's latest `SEARCHED_MESSAGES`."""

        def find(db: Any) -> list[TranscriptMessage]:
            rows = db.execute(_BODIES, (fix_surrogates(sid), since, SEARCHED_MESSAGES))
            best = best_matches(query, ((number, _searchable(loads(body))) for number, body in rows), limit)
            return [
                _decode(row) for number in best for row in db.execute(f"{_SELECT} WHERE id = ?", (number,))
            ]

        return await self._database.read_long(find)

    async def unread_posts(self, sid: str, limit: int) -> list[TranscriptMessage]:
        """The latest of what plugins have sent there, and that no turn has been told of. Oldest first."""
        if sid in self._without_posts:
            return []
        if len(self._without_posts) >= MAX_REMEMBERED_CHATS:
            self._without_posts.clear()
        self._without_posts.add(sid)
        # Through the writer, so that it sees a post whose commit is still queued.
        if rows := await self._database.write(lambda db: db.execute(_UNREAD_POSTS, (sid, limit)).fetchall()):
            self.expect_posts(sid)
        return [_decode(row) for row in reversed(rows)]

    def expect_posts(self, sid: str) -> None:
        self._without_posts.discard(sid)

    def expect_posts_everywhere(self) -> None:
        self._without_posts.clear()

    async def chats(self) -> list[ChatSummary]:
        """The last to have had a message comes first."""
        return [
            ChatSummary(sid, count, number, time, body and _title(loads(body)))
            for sid, count, number, time, body in await self._database.scan(_CHATS)
        ]

    async def last_incoming(self, adapter: str) -> list[TranscriptMessage]:
        """Of each of this adapter's chats, the latest first."""
        return await self._database.scan(_LAST_INCOMING, adapter, decode=_decode)

    async def find(self, sid: str, message_id: str) -> TranscriptMessage | None:
        """By the platform's id, in this chat alone."""
        row = await self._find(sid, message_id)
        return _decode(row) if row else None

    async def complete_quotations(self, sid: str, messages: list[Message]) -> None:
        """Fill in what they quote and who wrote it, where the platform has not said."""
        for quotation in [e for each in messages for e in each.chain.message_list if isinstance(e, Reply)]:
            is_whole = quotation.sender_id and (quotation.chain or quotation.message_content)
            if not is_whole and (quoted := await self.find(sid, quotation.message_id)):
                quotation.sender_id, quotation.sender_name = quoted.sender.user_id, quoted.sender.nickname
                if not (quotation.chain or quotation.message_content):
                    quotation.message_content = quoted.chain.plain_text

    async def edit(self, sid: str, message_id: str, chain: MessageChain) -> bool:
        """Returns whether the chat has that message."""
        if row := await self._find(sid, message_id):
            body = body_text(loads(row[-1]) | {"chain": encode_chain(chain)})
            await self._database.change(("UPDATE transcript SET body = ? WHERE id = ?", [(body, row[0])]))
        return bool(row)

    async def delete(self, sid: str, message_id: str) -> bool:
        """Returns whether the chat had that message."""
        if row := await self._find(sid, message_id):
            await self._database.change(("DELETE FROM transcript WHERE id = ?", [row[:1]]))
        return bool(row)

    async def _find(self, sid: str, message_id: str) -> Any:
        await self._database.change()  # A sender learns a message's id a moment before it is committed.
        rows = await self._database.scan(_FIND, fix_surrogates(sid), fix_surrogates(str(message_id)))
        return rows[0] if rows else None


def read_statement(sid: str, up_to: int) -> Statement:
    sql = "UPDATE transcript SET is_unread_post = 0 WHERE sid = ? AND is_unread_post = 1 AND id <= ?"
    return sql, [(sid, up_to)]


def row_of(
    number: int,
    time: float,
    sid: str,
    body: Json,
    turn_id: int | None,
    is_own: bool,
    is_post: bool = False,
) -> Any:
    """The parameters of `ADD`. `body` is from `encode_message`, and is changed."""
    body["raw_message"] = body["extra"] = None
    message_id = fix_surrogates(str(body["message_id"])) if body["message_id"] else None
    return number, time, sid, message_id, turn_id, int(is_own), body_text(body), int(is_post)


def _decode(row: Sequence[Any]) -> TranscriptMessage:
    number, time, sid, turn_id, is_own, body = row
    fields = vars(decode_message(loads(body), sid))
    if (session := fields["session"]).is_group and not fields["group"]:
        fields["group"] = Group(session.parent.session_id)
    return TranscriptMessage(**fields, id=number, time=time, turn_id=turn_id, is_own=bool(is_own))


def _searchable(message: Json) -> str:
    """Its author's name, its text, and the names of its files."""
    texts = (element.get("text") or element.get("name") for element in message["chain"])
    return " ".join(map(str, filter(None, (message["sender"][1], *texts))))


def _title(message: Json) -> Any:
    return message["title"] or (message["group"] or message["sender"])[1]
