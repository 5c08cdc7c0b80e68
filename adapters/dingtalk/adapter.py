from __future__ import annotations

import re
import time
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlencode

from adapters.dingtalk.api import Api, conversation_of, is_forbidden
from adapters.dingtalk.cards import Cards
from adapters.dingtalk.incoming import GUEST, read_message, read_press
from adapters.dingtalk.settings import DingTalkSettings
from core.adapter import (
    MARKDOWN,
    AdapterHost,
    ApiError,
    Json,
    LiveAdapter,
    Outgoing,
    Piece,
    RateLimitedError,
    RefusedError,
    TextFormat,
    UnavailableError,
    WindowClosedError,
    fastjson,
    frames,
    read_upload,
    skip_malformed,
    unpack,
)
from core.adapter.recent import Recent
from core.chat import Action, File, Media, Session

MESSAGES, PRESSES = "/v1.0/im/bot/messages/get", "/v1.0/card/instances/callback"
PING_INTERVAL = 30
LIMIT = 3500
MAX_FILE_BYTES = 20 * 2**20
TITLE_LENGTH = 30
STYLE = replace(
    MARKDOWN,
    wraps={
        **MARKDOWN.wraps,
        # DingTalk puts the name in the place of the id.
        "mention": lambda name, user: f"@{user} " if re.fullmatch(r"[\w.-]+", user) else name,
    },
    # It would join two lines that have a single line break between them.
    escape=lambda text: re.sub(r"(?<!\n)\n(?!\n)", "  \n", MARKDOWN.escape(text)),
)


class DingTalkAdapter(LiveAdapter):
    Settings = DingTalkSettings
    settings: DingTalkSettings
    platform = "DingTalk"
    message_types = ["text", "at", "img", "file"]
    has_reply_window = True

    def __init__(self, name: str, settings: DingTalkSettings, host: AdapterHost) -> None:
        super().__init__(name, settings, host)
        self.self_id = settings.client_id
        self.supports = ("delete", "react", "button") if settings.buttons else ("delete", "react")
        self.text_format = TextFormat(STYLE, LIMIT, buttons=settings.buttons, quotes=False)
        self._api = Api(settings, host)
        self._cards = Cards(self._api, settings.client_id)
        self._conversations: Recent[str, str] = Recent()
        """By user. Only a reaction needs a private chat's own id."""

    async def run(self) -> None:
        while True:
            opened = await self._api.ticket(MESSAGES, PRESSES)
            await self._listen(f"{opened['endpoint']}?{urlencode({'ticket': opened['ticket']})}")

    async def check(self) -> str:
        async with self._api:
            await self._api.token.get()
        return "DingTalk accepts the app's credentials."

    async def close(self) -> None:
        await super().close()
        await self._api.close()

    def chat_interval(self, session: Session) -> float:
        return 1

    async def post(self, message: Outgoing) -> str | None:
        session, (_, content) = message.session, unpack(message.chain)
        if not isinstance(content, Piece):
            return await self._push(session, *await self._upload(content))
        if content.buttons:
            return await self._cards.with_buttons(session, content)
        text = {"title": " ".join(content.repr.split())[:TITLE_LENGTH], "text": content.markup}
        # Only a reply can ping, and only a push gives an id and lasts beyond the window.
        if content.mentions and await self._reply(message, text, content.mentions):
            return None
        try:
            return await self._push(session, "sampleMarkdown", text)
        except RefusedError as error:
            if await self._reply(message, text, []):
                return None
            if _is_guest(session) or (isinstance(error, ApiError) and is_forbidden(error.code)):
                raise WindowClosedError(f"There is no recent message to reply to. {error}") from None
            raise

    async def write_draft(self, session: Session, draft_id: str | None, piece: Piece) -> str:
        if not draft_id:
            return await self._cards.start_stream(session, piece.markup)
        await self._cards.stream(draft_id, piece.markup)
        return draft_id

    async def finish_draft(self, session: Session, draft_id: str, piece: Piece, is_shown: bool) -> None:
        if piece.buttons:
            raise RefusedError("Buttons take a card of their own.")
        await self._cards.finish_stream(draft_id, piece.markup)

    async def drop_draft(self, session: Session, draft_id: str) -> None:
        with suppress(RefusedError):  # If it cannot be recalled, it must at least stop.
            await self._cards.finish_stream(draft_id, "…")
        await self.delete(session, draft_id)

    async def delete(self, session: Session, message_id: str) -> None:
        keys: Json = {"processQueryKeys": [self._cards.carriers.get(message_id, message_id)]}
        if session.is_group:
            answer = await self._api.robot(
                "groupMessages/recall", keys | {"openConversationId": conversation_of(session)}
            )
        else:
            answer = await self._api.robot("otoMessages/batchRecall", keys)
        if failed := answer.get("failedResult"):
            raise RefusedError(f"DingTalk did not recall it: {', '.join(map(str, failed.values()))}")

    async def act(self, session: Session, action: Action, key: str) -> None:
        if action.kind == "react":
            await self._react(session, action)
        elif action.kind == "delete" and action.user_id not in ("", self.self_id):
            raise RefusedError("DingTalk gives a bot no permission to delete other people's messages.")
        else:
            await super().act(session, action, key)

    async def download(self, ref: str) -> bytes:
        url = (await self._api.robot("messageFiles/download", {"downloadCode": ref}))["downloadUrl"]
        return await self.host.download(url, trusted_hosts=self._api.hosts)

    async def _listen(self, url: str) -> None:
        """Returns when DingTalk asks for a new connection."""
        async with self._api.socket(url, ping=PING_INTERVAL) as socket:
            self.connected()
            async for text in frames(socket):
                frame = fastjson.loads(text)
                topic, frame_id = frame["headers"].get("topic"), frame["headers"].get("messageId")
                if topic == "disconnect":
                    return
                if topic in (MESSAGES, PRESSES):
                    await self._take(topic, frame_id, frame.get("data", ""))
                headers = {"messageId": frame_id, "contentType": "application/json"}
                data = frame["data"] if topic == "ping" else '{"response":{}}'
                await socket.send_json({"code": 200, "headers": headers, "message": "OK", "data": data})
        raise UnavailableError(f"DingTalk has closed the connection (code {socket.close_code}).")

    async def _take(self, topic: str, frame_id: str, data: str) -> None:
        message = None
        with skip_malformed(self.platform):
            event = fastjson.loads(data)
            if topic == PRESSES:
                message = read_press(self.self_id, event, frame_id)
            elif not (message := read_message(self.name, self.self_id, event)).group:
                self._conversations[message.sender.user_id] = event["conversationId"]
        if message:
            await self.host.receive(message)

    async def _reply(self, message: Outgoing, text: Json, mentions: list[str]) -> bool:
        """Through the webhook that came with the message that it answers, if that is still open."""
        webhook, expires = (message.answers and message.answers.handle) or ("", 0)
        if time.time() < expires:
            body = {
                "msgtype": "markdown",
                "markdown": text,
                "at": {"atUserIds": _real(mentions), "isAtAll": False},
            }
            with suppress(RefusedError):
                await self._api.call("POST", webhook, body, anonymous=True)
                return True
        return False

    async def _push(self, session: Session, kind: str, content: Json) -> str:
        if _is_guest(session):
            raise RefusedError("Someone outside the organisation can get only replies, and only as text.")
        body: Json = {"msgKey": kind, "msgParam": fastjson.as_text(content)}
        if session.is_group:
            answer = await self._api.robot(
                "groupMessages/send", body | {"openConversationId": conversation_of(session)}
            )
        else:
            answer = await self._api.robot("oToMessages/batchSend", body | {"userIds": [session.session_id]})
        if answer.get("flowControlledStaffIdList"):
            raise RateLimitedError(60)
        if answer.get("invalidStaffIdList"):
            raise RefusedError(f"DingTalk knows no user {session.session_id} in this organisation.")
        if answer.get("filteredStaffIdList"):
            raise RefusedError(
                f"DingTalk has held back the message to {session.session_id}, and gives no reason."
            )
        return str(answer["processQueryKey"])

    async def _upload(self, media: Media) -> tuple[str, Json]:
        file = await read_upload(media, max_bytes=MAX_FILE_BYTES)
        if file.mime in ("image/jpeg", "image/png", "image/gif", "image/bmp") and not isinstance(media, File):
            return "sampleImageMsg", {"photoURL": await self._api.upload("image", file)}
        about = {"fileName": file.name, "fileType": file.name.rpartition(".")[2]}
        return "sampleFile", about | {"mediaId": await self._api.upload("file", file)}

    async def _react(self, session: Session, action: Action) -> None:
        """A reaction is a short text here, and so the emoji itself."""
        where = conversation_of(session) if session.is_group else self._conversations.get(session.session_id)
        if not where:
            raise RefusedError("The bot can react in a private chat only once the user has written again.")
        name = {"emotionName": action.emoji}
        look = name | {"emotionId": "2659900", "text": action.emoji, "backgroundId": "im_bg_1"}
        body = {
            "openMsgId": action.message_id,
            "openConversationId": where,
            "emotionType": 2,
            "textEmotion": look,
        }
        if (await self._api.robot("emotion/reply", body | name)).get("success") is False:
            raise RefusedError("DingTalk did not take the reaction.")


def _is_guest(session: Session) -> bool:
    return not session.is_group and session.session_id.startswith(GUEST)


def _real(mentions: list[str]) -> list[str]:
    """The id "@ALL" would ping everyone."""
    return [user for user in mentions if not user.startswith("@")]
