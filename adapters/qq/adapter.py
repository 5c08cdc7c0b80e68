from __future__ import annotations

from contextlib import suppress

from adapters.qq.api import Api, path_of
from adapters.qq.gateway import INTERACTIONS, MESSAGES, Gateway
from adapters.qq.incoming import MESSAGE_EVENTS, Incoming
from adapters.qq.outgoing import text_body, text_format
from adapters.qq.settings import QQSettings
from adapters.qq.streaming import Stream, settled_markup
from adapters.qq.uploads import media_body
from core.adapter import (
    AdapterHost,
    ApiError,
    Json,
    LiveAdapter,
    Outgoing,
    Piece,
    RefusedError,
    UnavailableError,
    WindowClosedError,
    ignoring,
    log,
    skip_malformed,
    unpack,
    url_path,
)
from core.adapter.recent import Recent
from core.chat import Message, Session, User

REPEATED = 40054005
NO_REPLY = {22009, 304103, 40034005, 40034024, 40034025, 40034026, 40034027, 40034128}
"""The message that is answered is too old, or has had all of its replies."""
NO_PUSH = {22009, 40034100, 40034102, 40034105, 40054013}
"""The bot may not write first, has used up its quota, or the user has turned that off."""
NO_SUCH_MESSAGE = 40061002
PRESS = 11
KEYBOARDS = 200
"""Messages with buttons whose ids are remembered."""


class QQAdapter(LiveAdapter):
    Settings = QQSettings
    settings: QQSettings
    platform = "QQ Official"
    message_types = ["text", "at", "reply", "img", "record", "video", "file"]
    has_reply_window = True

    def __init__(self, name: str, settings: QQSettings, host: AdapterHost) -> None:
        super().__init__(name, settings, host)
        has_buttons = settings.buttons and settings.markdown
        self.self_id = settings.app_id  # The bot has another id in each group.
        self.supports = ("delete", "button") if has_buttons else ("delete",)
        self.streams = settings.stream and settings.markdown
        self.text_format = text_format(settings.markdown, has_buttons)
        self._api = Api(settings, host)
        self._gateway = Gateway(
            self._api, host, MESSAGES | INTERACTIONS * has_buttons, self._take, self.connected
        )
        self._incoming = Incoming(name, self.self_id)
        self._keyboards: dict[str, str] = {}
        self._last_private: Recent[str, str] = Recent()
        """By chat, the message that a stream replies to."""
        self._streams: Recent[str, Stream] = Recent()

    async def run(self) -> None:
        self._keyboards = self._keyboards or await self.host.state.get("keyboards", {})
        await self._gateway.run()

    async def check(self) -> str:
        async with self._api:
            me = await self._api.call("GET", "/users/@me")
        return f"QQ knows this bot as {me.get('username')}."

    async def close(self) -> None:
        await super().close()
        await self._api.close()

    async def post(self, message: Outgoing) -> str | None:
        session, (quoted, content) = message.session, unpack(message.chain)
        if isinstance(content, Piece):
            body = text_body(content, session, self.settings.markdown, message.key)
        else:
            body = await media_body(self._api, content, session)
        if index := quoted and self._incoming.indexes.get(quoted):
            body["message_reference"] = {"message_id": index, "ignore_get_message_error": True}
        sent = await self._reply_or_push(message, body)
        if not (message_id := sent.get("id")):
            return None
        self._incoming.remember((sent.get("ext_info") or {}).get("ref_idx"), message_id, User(self.self_id))
        if "keyboard" in body:
            self._keyboards = dict([*self._keyboards.items(), (message.key, message_id)][-KEYBOARDS:])
            await self.host.state.set("keyboards", self._keyboards)
        return str(message_id)

    async def delete(self, session: Session, message_id: str) -> None:
        try:
            with ignoring(NO_SUCH_MESSAGE):
                await self._api.call("DELETE", path_of(session, "messages", message_id))
        except ApiError as error:
            rule = "A bot can delete its own message for two minutes, and a member's only as an admin."
            raise RefusedError(f"{error} {rule}") from None

    async def download(self, ref: str) -> bytes:
        return await self.host.download(ref, trusted_hosts=self._api.hosts)

    def render_draft(self, text: str) -> Piece | None:
        markup = settled_markup(text, self.text_format)
        return Piece(markup, markup, []) if markup else None

    async def write_draft(self, session: Session, draft_id: str | None, piece: Piece) -> str | None:
        if not draft_id:
            return await self._start_stream(session, piece.markup)
        if piece.markup.startswith(self._streams[draft_id].shown):
            await self._streams[draft_id].write(piece.markup)
        return draft_id

    async def finish_draft(self, session: Session, draft_id: str, piece: Piece, is_shown: bool) -> None:
        stream = self._streams.get(draft_id)
        if not stream or piece.buttons or not piece.markup.startswith(stream.shown):
            raise RefusedError("A stream takes only more text.")
        await stream.write(piece.markup, is_last=True)
        del self._streams[draft_id]

    async def drop_draft(self, session: Session, draft_id: str) -> None:
        if stream := self._streams.pop(draft_id, None):
            with suppress(RefusedError):  # If it cannot be deleted, it must at least stop.
                await stream.write(stream.shown, is_last=True)
        await self.delete(session, draft_id)

    async def _start_stream(self, session: Session, markup: str) -> str | None:
        # Each attempt may use up one of the message's few replies, so one that fails is the last.
        if not (reply_to := self._last_private.pop(session.sid, None)):
            return None
        await (stream := Stream(self._api, session, reply_to)).write(markup)
        self._last_private.setdefault(session.sid, reply_to)
        self._streams[stream.id] = stream
        return stream.id

    async def _reply_or_push(self, message: Outgoing, body: Json) -> Json:
        """QQ changes its limits often, so its answer decides whether a reply is still possible."""
        path = path_of(message.session, "messages")
        if answers := message.answers:
            cause = {"event_id": answers.handle} if answers.handle else {"msg_id": answers.message_id}
            sequence = self._api.sequence_of(message.key, answers.handle or answers.message_id)
            try:
                with ignoring(*NO_REPLY):
                    return await self._api.call("POST", path, body | cause | {"msg_seq": sequence})
            except ApiError as error:
                if error.code != REPEATED:
                    raise
                log.info("QQ has this reply already", adapter=self.name)
                return {}
        try:
            return await self._api.call("POST", path, body)
        except ApiError as error:
            if error.code not in NO_PUSH:
                raise
            rule = "QQ takes only a few replies to each message, and does not let this bot write first."
            raise WindowClosedError(f"{rule} {error}") from None

    async def _take(self, frame: Json) -> None:
        message = press_id = None
        with skip_malformed("QQ"):
            press_id = frame["d"]["id"] if frame["t"] == "INTERACTION_CREATE" else None
            message = self._read(frame)
        if message:
            await self.host.receive(message)
        if press_id:
            self.spawn(self._acknowledge(press_id))

    def _read(self, frame: Json) -> Message | None:
        kind, event = frame["t"], frame["d"]
        if kind in MESSAGE_EVENTS:
            message = self._incoming.message(kind, event)
            if not message.group:
                self._last_private[message.session_on(self.name).sid] = message.message_id
            return message
        if kind == "INTERACTION_CREATE" and event.get("type") == PRESS and not event.get("guild_id"):
            key = event["data"]["resolved"].get("button_id", "").rpartition("-")[0]
            return self._incoming.press(frame, self._keyboards.get(key, ""))
        return None

    async def _acknowledge(self, interaction: str) -> None:
        """The button shows a spinner until then."""
        with suppress(RefusedError, UnavailableError, TimeoutError):
            await self._api.call("PUT", url_path("interactions", interaction), {"code": 0})
