"""QQ's events as messages."""

import base64
import re
import time
from collections.abc import Iterator
from datetime import datetime

from core.adapter import MALFORMED, Json, fastjson, media_class
from core.adapter.incoming import as_event
from core.adapter.recent import Recent
from core.chat import (
    At,
    BaseMessageElement,
    Emoji,
    Group,
    Media,
    Message,
    MessageChain,
    Occurrence,
    Record,
    Reply,
    Text,
    User,
)

MESSAGE_EVENTS = ("C2C_MESSAGE_CREATE", "GROUP_AT_MESSAGE_CREATE", "GROUP_MESSAGE_CREATE")
QUOTING = 103
_TAG = re.compile(r'<@!?([\w-]+)>|<faceType=\d+,faceId="(\w*)",ext="([^"]*)">')


class Incoming:
    def __init__(self, name: str, self_id: str) -> None:
        self._name = name
        self._self_id = self_id
        self._by_index: Recent[str, tuple[str, User]] = Recent()
        self.indexes: Recent[str, str] = Recent()
        """By message id. A quotation names a message by its index, and not by its id."""

    def remember(self, index: str | None, message_id: str, sender: User) -> None:
        if index:
            self._by_index[index], self.indexes[message_id] = (message_id, sender), index

    def message(self, kind: str, event: Json) -> Message:
        author, group_id = event["author"], event.get("group_openid")
        user_id = author["member_openid" if group_id else "user_openid"]
        sender = User(user_id, author.get("username") or None, is_bot=bool(author.get("bot")))
        if author.get("member_role") in ("owner", "admin", "member"):
            sender.extra["role"] = author["member_role"]
        scene = dict(each.partition("=")[::2] for each in (event.get("message_scene") or {}).get("ext") or ())
        self.remember(scene.get("msg_idx"), event["id"], sender)
        chain = MessageChain(self._content(event))
        is_mentioned = any(isinstance(each, At) and each.pid == self._self_id for each in chain)
        if kind == "GROUP_AT_MESSAGE_CREATE" and not is_mentioned:  # QQ has taken the mention out.
            chain[:0] = [At(self._self_id)]
            is_mentioned = True
        if quotation := self._quotation(event, scene.get("ref_msg_idx")):
            chain[:0] = [quotation]
            is_mentioned = is_mentioned or quotation.sender_id == self._self_id
        return Message(
            event["id"],
            self._self_id,
            chain,
            _time_of(event),
            sender,
            group=Group(group_id) if group_id else None,
            is_mentioned=is_mentioned or not group_id,
            raw_message={key: event[key] for key in event if key != "message_scene"},  # That has a token.
        )

    def press(self, frame: Json, message_id: str) -> Message:
        event = frame["d"]
        group_id = event.get("group_openid")
        message = Message(
            message_id,
            self._self_id,
            MessageChain(),
            _time_of(event),
            User(event["group_member_openid" if group_id else "user_openid"]),
            group=Group(group_id) if group_id else None,
            raw_message=event,
            extra={"reply_handle": frame.get("id") or event["id"]},
        )
        return as_event(message, Occurrence("button", event["id"], event["data"]["resolved"]["button_data"]))

    def _quotation(self, event: Json, index: str | None) -> Reply | None:
        quoted: Json = (event.get("msg_elements") or [{}])[0] if event.get("message_type") == QUOTING else {}
        if not (index := quoted.get("msg_idx") or index):
            return None
        message_id, sender = self._by_index.get(index, (index, User("")))
        chain = MessageChain(self._content(quoted)) or None
        return Reply(message_id, None, chain, sender.user_id or None, sender.nickname)

    def _content(self, event: Json) -> Iterator[BaseMessageElement]:
        mentions = {each.get("id"): each for each in event.get("mentions") or ()}
        text, position = (event.get("content") or "").strip(), 0
        for tag in _TAG.finditer(text):
            if before := text[position : tag.start()]:
                yield Text(before)
            position = tag.end()
            if tag[1]:
                who = mentions.get(tag[1], {})
                yield At(self._self_id if who.get("is_you") else tag[1], who.get("username"))
            else:
                yield Emoji(tag[2], _name_of_face(tag[3]))
        if rest := text[position:]:
            yield Text(rest)
        yield from (self._attachment(each) for each in event.get("attachments") or () if each.get("url"))

    def _attachment(self, file: Json) -> Media:
        kind, url = file.get("content_type") or "", file.get("voice_wav_url") or file["url"]
        media = media_class(kind, is_voice=kind == "voice").on_platform(
            self._name,
            url if re.match("https?://", url) else f"https://{url.lstrip('/')}",
            name=None if kind == "voice" else file.get("filename"),
            size=file.get("size"),
            mime=kind if "/" in kind else None,
        )
        if isinstance(media, Record):
            media.transcript = file.get("asr_refer_text") or None
        return media


def _name_of_face(encoded: str) -> str | None:
    try:
        return str(fastjson.loads(base64.b64decode(encoded))["text"]).strip("[]")
    except MALFORMED:
        return None


def _time_of(event: Json) -> int:
    try:
        return int(datetime.fromisoformat(event["timestamp"]).timestamp())
    except MALFORMED:
        return int(time.time())
