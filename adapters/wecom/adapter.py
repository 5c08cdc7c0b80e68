from __future__ import annotations

import asyncio
import hashlib
from uuid import uuid4

from adapters.wecom import files, incoming
from adapters.wecom.connection import PAUSE, Connection
from adapters.wecom.settings import WeComSettings
from core.adapter import (
    MARKDOWN,
    Activity,
    AdapterHost,
    ApiError,
    Json,
    LiveAdapter,
    Outgoing,
    Piece,
    RateLimitedError,
    RefusedError,
    TextFormat,
    WindowClosedError,
    ignoring,
    skip_malformed,
    unpack,
)
from core.adapter.recent import Recent
from core.chat import MessageChain, Session

NO_REPLY = (846604, 846605, 846608)
"""The callback is too old or unknown, or its stream has ended."""
NOT_NOW = 846607
"""Too many messages, or a push to a chat in which nobody has written."""
CARD_BUTTONS, CARD_TITLE, CARD_TEXT = 6, 26, 112


class WeComAdapter(LiveAdapter):
    Settings = WeComSettings
    settings: WeComSettings
    platform = "WeCom"
    message_types = ["text", "img", "video", "file"]
    supports = ("button",)
    has_reply_window = True
    text_format = TextFormat(MARKDOWN, limit=4000, buttons=True, quotes=False)

    def __init__(self, name: str, settings: WeComSettings, host: AdapterHost) -> None:
        super().__init__(name, settings, host)
        self.self_id = settings.bot_id
        self._connection = Connection(settings)
        self._latest: Recent[str, str] = Recent()
        """By chat, the request id of its newest message."""
        self._answering: Recent[str, str] = Recent()
        """The same when its turn started. A stream is a reply to that message."""

    async def run(self) -> None:
        await self._connection.listen(self._take, self.connected)

    async def check(self) -> str:
        async with self._connection, self._connection.socket(self.settings.url):
            return "Not tried: the secret. A login would throw out a running bot. WeCom was reached."

    async def close(self) -> None:
        await super().close()
        await self._connection.close()

    def chat_interval(self, session: Session) -> float:
        return 2

    def split(self, chain: MessageChain) -> list[MessageChain]:
        """A card holds few buttons and little text, so a longer text goes before it."""
        parts = []
        for part in super().split(chain):
            if not isinstance(piece := part[0], Piece):
                parts.append(part)
                continue
            buttons, text = list(piece.buttons.items()), piece.repr
            if not buttons or len(text) > CARD_TEXT:
                parts.append(MessageChain([Piece(text, piece.markup, [])]))  # WeCom pings nobody.
                text = "…"
            for start in range(0, len(buttons), CARD_BUTTONS):
                parts.append(
                    MessageChain([Piece(text, text, [], dict(buttons[start : start + CARD_BUTTONS]))])
                )
                text = "…"
        return parts

    def observe(self, session: Session, activity: Activity) -> None:
        if activity.kind == "started" and session.sid in self._latest:
            self._answering[session.sid] = self._latest[session.sid]
        super().observe(session, activity)

    async def post(self, message: Outgoing) -> str | None:
        _, content = unpack(message.chain)
        if not isinstance(content, Piece):
            await self._reply_or_push(message, await files.upload(self._connection, content))
        elif content.buttons:
            await self._reply_or_push(message, _card(content, card_id := uuid4().hex))
            return card_id
        else:
            # A repeat has the same stream id, and so takes the place of the first.
            stream_id = hashlib.sha256(f"{message.key} {message.answers}".encode()).hexdigest()[:32]
            push = {"msgtype": "markdown", "markdown": {"content": content.markup}}
            await self._reply_or_push(message, _stream(stream_id, content.markup, is_last=True), push)
        return None

    async def write_draft(self, session: Session, draft_id: str | None, piece: Piece) -> str | None:
        if not (draft_id or session.sid in self._answering):
            return None
        draft_id = draft_id or f"{uuid4().hex} {self._answering[session.sid]}"
        await self._write(draft_id, piece.markup, is_last=False)
        return draft_id

    async def finish_draft(self, session: Session, draft_id: str, piece: Piece, is_shown: bool) -> None:
        if piece.buttons:
            raise RefusedError("Buttons take a card of their own.")
        await self._write(draft_id, piece.markup, is_last=True)

    async def drop_draft(self, session: Session, draft_id: str) -> None:
        """Nothing can be deleted."""
        await self._write(draft_id, "…", is_last=True)

    async def download(self, ref: str) -> bytes:
        url, _, key = ref.rpartition("#")
        data = await self.host.download(url, trusted_hosts=self._connection.hosts)
        return await asyncio.to_thread(files.decrypt, data, key) if key else data

    def _take(self, frame: Json) -> None:
        message = None
        with skip_malformed(self.platform):
            message = incoming.read(self.name, self.settings, frame)
        if message:
            if message.extra and self.host.allows(
                message.sender.user_id, message.group.group_id if message.group else None
            ):
                self._latest[message.session_on(self.name).sid] = message.extra["reply_handle"]
            self.host.receive(message)  # WeCom takes no acknowledgement.

    async def _write(self, draft_id: str, markup: str, *, is_last: bool) -> None:
        stream_id, _, request_id = draft_id.partition(" ")
        await self._reply(request_id, _stream(stream_id, markup, is_last=is_last))

    async def _reply(self, request_id: str, body: Json) -> None:
        try:
            await self._connection.ask("aibot_respond_msg", body, request_id)
        except ApiError as error:
            if error.code == NOT_NOW:
                raise RateLimitedError(PAUSE) from None
            raise

    async def _reply_or_push(self, message: Outgoing, reply: Json, push: Json | None = None) -> None:
        if message.answers and message.answers.handle:
            with ignoring(*NO_REPLY):
                return await self._reply(message.answers.handle, reply)
        session = message.session
        where = {"chatid": session.session_id, "chat_type": 2 if session.is_group else 1}
        try:
            await self._connection.ask("aibot_send_msg", where | (push or reply))
        except ApiError as error:
            if error.code != NOT_NOW:
                raise
            if any(chat.session.sid == session.sid for chat in await self.host.recent_chats()):
                raise RateLimitedError(PAUSE) from None
            raise WindowClosedError(
                "WeCom lets the bot write only where someone has written to it."
            ) from None
        return None


def _stream(stream_id: str, markup: str, *, is_last: bool) -> Json:
    return {"msgtype": "stream", "stream": {"id": stream_id, "content": markup, "finish": is_last}}


def _card(piece: Piece, card_id: str) -> Json:
    text = (
        {"main_title": {"title": piece.repr}}
        if len(piece.repr) <= CARD_TITLE
        else {"sub_title_text": piece.repr}
    )
    buttons = [{"text": label, "key": value} for value, label in piece.buttons.items()]
    card = {"card_type": "button_interaction", "task_id": card_id, "button_list": buttons, **text}
    return {"msgtype": "template_card", "template_card": card}
