"""Between Roost's events and AstrBot's. A message has one event, from its handlers to the end of its turn."""

from __future__ import annotations

from contextlib import suppress
from copy import deepcopy
from uuid import uuid4

from core import chat
from core.formats.astrbot.api import components as parts
from core.formats.astrbot.api.events import AiocqhttpMessageEvent, AstrMessageEvent
from core.formats.astrbot.api.messages import (
    AstrBotMessage,
    Group,
    MessageMember,
    PlatformMetadata,
    origin_of,
    session_of,
)
from core.formats.astrbot.api.onebot import OneBotClient, RawEvent
from core.formats.astrbot.elements import chain_of, components_of
from core.host import Host

ONEBOT = "aiocqhttp"
_PLATFORMS = {
    "QQ": ONEBOT,
    "QQ Official": "qq_official",
    "Feishu": "lark",
    "WeCom": "wecom_ai_bot",
    "HTTP": "webchat",
    "Dashboard": "webchat",
    "Console": "webchat",
}
"""The rest have Roost's name, in lower case."""
MAX_LOOK_UPS = 5
_EVENT = "_astrbot_event"


def metadata_of(adapter: chat.AdapterInfo) -> PlatformMetadata:
    return PlatformMetadata(_PLATFORMS.get(adapter.platform, adapter.platform.lower()), id=adapter.name)


def event_of(host: Host, source: chat.ChatEvent) -> AstrMessageEvent:
    """For a batch, that of its last question."""
    message = source.askers[-1]
    if _EVENT not in vars(message):
        vars(message)[_EVENT] = _read(host, source, message)
    event: AstrMessageEvent = vars(message)[_EVENT]
    return event


def source_of(host: Host, event: AstrMessageEvent) -> chat.MessageEvent:
    """The way back, also for an event that a plugin has made."""
    given, session = event.message_obj, session_of(event.session)
    message = chat.Message(
        str(given.message_id or uuid4().hex),
        str(given.self_id),
        chat.MessageChain.of(event.message_str),
        int(given.timestamp),
        chat.User(event.get_sender_id(), event.get_sender_name()),
        session,
        chat.Group(session.parent.session_id) if session.is_group else None,
        is_mentioned=event.is_at_or_wake_command or not session.is_group,
    )
    vars(message)[_EVENT] = event
    return host.platforms.running[session.adapter_name].event_of(message)


async def publish(host: Host, event: AstrMessageEvent) -> None:
    """Take in an event that a plugin has made, or has had before, as a new message."""
    source = source_of(host, event)
    source.message.chain = chain_of(event.get_messages()) or source.message.chain
    source.message.raw_message = event.message_obj.raw_message
    del vars(source.message)[_EVENT]
    again = event_of(host, source)
    again.get_extra().update(event.get_extra())
    again.message_str = event.message_str if event.is_at_or_wake_command else again.message_str
    await host.chats.publish(source)


def _read(host: Host, source: chat.ChatEvent, message: chat.Message) -> AstrMessageEvent:
    meta, origin, group = metadata_of(source.adapter), origin_of(source.session), message.group
    raw = deepcopy(message.raw_message) if isinstance(message.raw_message, dict) else message.raw_message
    components = components_of(message.chain)
    if meta.name == ONEBOT:
        raw = RawEvent(raw or {})
        components = _as_on_onebot(components, raw)
    made = AstrBotMessage(
        origin.message_type,
        str(message.self_id),
        origin.session_id,
        message.message_id,
        Group(str(group.group_id), group.group_name) if group else None,
        MessageMember(message.sender.user_id, message.sender.nickname or message.sender.user_id),
        components,
        _text_of(components, str(message.self_id)),
        raw,
        message.timestamp,
    )
    given = made.message_str, made, meta, origin.session_id
    is_onebot = meta.name == ONEBOT
    event = (
        AiocqhttpMessageEvent(*given, OneBotClient(host, meta.id)) if is_onebot else AstrMessageEvent(*given)
    )
    event.role = "admin" if host.access.is_admin_user(meta.id, message.sender.user_id) else "member"
    prefix = host.config.for_chat(source.session.sid).command_prefix
    has_prefix = event.message_str.startswith(prefix) and not _is_for_another(event)
    if has_prefix:
        event.message_str = event.message_str.removeprefix(prefix).strip()
    is_mentioned = bool(message.is_mentioned) and not _is_notice(raw)
    event.is_wake = event.is_at_or_wake_command = has_prefix or is_mentioned or not group
    return event


def is_from_platform(message: chat.Message) -> bool:
    """A notice of Roost's own, such as a reminder, may hold a model's words. Those must run no command."""
    return not message.is_notice or message.raw_message is not None


async def name_mentions(host: Host, source: chat.MessageEvent) -> None:
    """OneBot may not name them, and commands show those names."""
    chain, session = source.message.chain, source.session
    unnamed = [e for e in chain if isinstance(e, chat.At) and not e.nickname]
    unnamed = [each for each in unnamed if each.pid not in ("all", source.message.self_id)]
    prefix = host.config.for_chat(session.sid).command_prefix
    for mention in unnamed[:MAX_LOOK_UPS] if source.is_mentioned or source.text.startswith(prefix) else ():
        with suppress(chat.ActionError):
            member = await host.actions.get(session, mention.pid)
            mention.nickname = member.nickname if member else None


def _is_notice(raw: object) -> bool:
    return isinstance(raw, RawEvent) and raw.type in ("notice", "request")


def _as_on_onebot(
    components: list[parts.BaseMessageComponent], raw: RawEvent
) -> list[parts.BaseMessageComponent]:
    if _is_notice(raw):
        return (
            [parts.Poke(id=raw["target_id"])] if raw.get("sub_type") == "poke" and "target_id" in raw else []
        )
    segments = raw.get("message")
    if isinstance(segments, list) and len(segments) == len(components):
        for part, segment in zip(components, segments, strict=True):
            data = segment.get("data") or {}
            if (
                isinstance(part, parts.Image | parts.Record | parts.Video)
                and part._received
                and data.get("url")
            ):
                part.file, part.url = str(data.get("file") or data["url"]), data["url"]
                part._received = part._source(), part._received[1]
    return [part for part in components if not isinstance(part, parts.Plain) or part.text.strip()]


def _text_of(components: list[parts.BaseMessageComponent], self_id: str) -> str:
    """The first mention of the bot is left out."""
    own = next((each for each in components if isinstance(each, parts.At) and str(each.qq) == self_id), None)
    pieces = [
        part.text.strip() if isinstance(part, parts.Plain) else f" @{part.name or part.qq}({part.qq}) "
        for part in components
        if isinstance(part, parts.Plain | parts.At) and part is not own and not isinstance(part, parts.AtAll)
    ]
    return "".join(pieces).strip()


def _is_for_another(event: AstrMessageEvent) -> bool:
    first = event.get_messages()[0]
    is_other = isinstance(first, parts.At) and str(first.qq) not in (event.get_self_id(), "all")
    return is_other and not event.is_private_chat()
