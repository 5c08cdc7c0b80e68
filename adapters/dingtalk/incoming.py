"""DingTalk's callbacks as messages."""

import time
from collections.abc import Iterator

from adapters.dingtalk.api import chat_id
from adapters.dingtalk.cards import is_in_group
from core.adapter import MALFORMED, Json, fastjson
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
    Record,
    Reply,
    Text,
    User,
    Video,
)

_FILES: dict[str, type[Media]] = {"picture": Image, "video": Video}
GUEST = "guest-"
"""Starts the id of someone from outside the organisation, who has no user id in it."""


def read_message(adapter: str, self_id: str, event: Json) -> Message:
    kind = event["msgtype"]
    content = event["text"] if kind == "text" else event.get("content") or {}
    chain = MessageChain(_elements(adapter, kind, content))
    for each in event.get("atUsers") or ():  # The text does not say where they stood.
        if each.get("staffId") and each.get("dingtalkId") != event.get("chatbotUserId"):
            chain.append(At(each["staffId"]))
    if quoted := content.get("repliedMsg"):
        chain[:0] = [_quotation(adapter, self_id, event, quoted)]
    is_group = event["conversationType"] == "2"
    webhook = event.get("sessionWebhook")
    return Message(
        event["msgId"],
        self_id,
        chain,
        int(event["createAt"]) // 1000,
        User(
            event.get("senderStaffId") or GUEST + chat_id(event["senderId"].rpartition("$")[2]),
            event.get("senderNick"),
        ),
        group=Group(chat_id(event["conversationId"]), event.get("conversationTitle")) if is_group else None,
        is_mentioned=True,  # DingTalk passes on nothing else.
        raw_message={key: value for key, value in event.items() if key != "sessionWebhook"},
        extra={"reply_handle": [webhook, int(event["sessionWebhookExpiredTime"]) / 1000]}
        if webhook
        else None,
    )


def read_press(self_id: str, event: Json, event_id: str) -> Message:
    value = fastjson.loads(event["content"])["cardPrivateData"]["actionIds"][0]
    card_id, user = event["outTrackId"], User(event["userId"])
    group = Group(chat_id(event["spaceId"])) if is_in_group(card_id) else None
    message = Message(
        card_id, self_id, MessageChain(), int(time.time()), user, group=group, raw_message=event
    )
    return as_event(message, Occurrence("button", event_id, value))


def _quotation(adapter: str, self_id: str, event: Json, quoted: Json) -> Reply:
    """DingTalk does not document these, so an odd one must not cost the message."""
    try:
        content = quoted["content"]
        content = fastjson.loads(content) if isinstance(content, str) else content
        chain = MessageChain(_elements(adapter, quoted.get("msgType") or "text", content))
    except MALFORMED:
        chain = None
    is_mine = quoted.get("senderId", "") == event.get("chatbotUserId")
    return Reply(quoted.get("msgId") or "", None, chain, self_id if is_mine else None)


def _elements(adapter: str, kind: str, content: Json) -> Iterator[BaseMessageElement]:
    code = content.get("downloadCode")
    if kind == "richText":
        for part in content["richText"]:
            if part.get("downloadCode"):
                yield Image.on_platform(adapter, part["downloadCode"])
            elif part.get("text"):
                yield Text(part["text"])
    elif code and kind == "audio":
        yield (voice := Record.on_platform(adapter, code))
        voice.transcript = content.get("recognition") or None
    elif code:
        yield _FILES.get(kind, File).on_platform(adapter, code, name=content.get("fileName"))
    elif kind in ("text", "markdown"):
        yield Text((content.get("content") or content.get("text") or "").strip())
    else:
        yield Text(f"[{kind}]")
