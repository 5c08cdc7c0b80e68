"""WeCom's callbacks as messages."""

import re
import time
from collections.abc import Iterator

from adapters.wecom.settings import WeComSettings
from core.adapter import Json
from core.adapter.incoming import as_event
from core.chat import (
    At,
    BaseMessageElement,
    File,
    Group,
    Image,
    Media,
    Message,
    MessageChain,
    Occurrence,
    Reply,
    Text,
    User,
    Video,
)

_FILES: dict[str, type[Media]] = {"image": Image, "file": File, "video": Video}


def read(adapter: str, settings: WeComSettings, frame: Json) -> Message | None:
    body, me = frame["body"], settings.bot_id
    event = body.get("event") or {}
    # WeCom's SDK for Node has a press's fields in the event itself.
    press = (
        event.get("template_card_event", event) if event.get("eventtype") == "template_card_event" else None
    )
    if not (press or frame["cmd"] == "aibot_msg_callback"):
        return None
    message = Message(
        body["msgid"],
        me,
        MessageChain(),
        int(body.get("create_time") or time.time()),
        User(body["from"]["userid"]),
        group=Group(body["chatid"]) if body.get("chattype") == "group" else None,
        raw_message={key: value for key, value in body.items() if key != "response_url"},  # It can post.
    )
    if press:
        return as_event(message, Occurrence("button", body["msgid"], press["event_key"]), press["task_id"])
    message.chain = chain = MessageChain(_elements(adapter, body))
    message.is_mentioned = True  # WeCom passes on nothing else.
    message.extra = {"reply_handle": frame["headers"]["req_id"]}
    if message.group and chain and isinstance(first := chain[0], Text):
        name = rf"{re.escape(settings.bot_name)}|\S+" if settings.bot_name else r"\S+"
        first.text = re.sub(rf"^\s*@(?:{name})\s*", "", first.text)
        chain[:1] = [first] if first.text else [At(me)]
    if quoted := body.get("quote"):
        chain[:0] = [Reply("", None, MessageChain(_elements(adapter, quoted)))]
    return message


def _elements(adapter: str, body: Json) -> Iterator[BaseMessageElement]:
    content = body.get(kind := body.get("msgtype", "")) or {}
    if kind == "mixed":
        for item in content.get("msg_item") or ():
            yield from _elements(adapter, item)
    elif kind in _FILES and content.get("url"):
        # The address lasts five minutes, and the key opens this one file.
        yield _FILES[kind].on_platform(adapter, f"{content['url']}#{content.get('aeskey') or ''}")
    else:
        yield Text(content.get("content") or f"[{kind}]")  # A voice message comes as its words.
