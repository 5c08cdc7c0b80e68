"""Roost's messages as OneBot's actions. Text is always a text segment, so it never becomes a CQ code."""

import base64
from collections.abc import Iterator

from adapters.onebot.client import number
from core.adapter import (
    PLAIN,
    Json,
    Outgoing,
    RefusedError,
    TextFormat,
    Upload,
    cut_as_written,
    fastjson,
    log,
    read_upload,
)
from core.adapter.markdown import parse, unfold_links
from core.chat import (
    At,
    BaseMessageElement,
    Emoji,
    File,
    Forward,
    Media,
    MessageChain,
    Notice,
    Poke,
    Record,
    Reply,
    Sticker,
    Text,
    Video,
)
from core.chat import Json as Card

FORMAT = TextFormat(PLAIN, 3000, len)
_SENT_ALONE = (Record, Video, File, Poke, Forward, Card)
"""QQ drops whatever shares a message with one of these."""


def split(chain: MessageChain, *, strip_markdown: bool, max_bytes: int) -> list[MessageChain]:
    match chain.message_list:
        case [Text() as short] if len(short.repr) <= FORMAT.limit:
            return [chain]
    parts, room = [MessageChain()], FORMAT.limit
    is_heavy = sum(element.size or 0 for element in chain if isinstance(element, Media)) > max_bytes
    for element in chain:
        if isinstance(element, _SENT_ALONE) or (is_heavy and isinstance(element, Media)):
            parts += [MessageChain([element]), MessageChain()]
            room = FORMAT.limit
        elif isinstance(element, Text | Notice):
            for text in [element] if len(element.repr) <= FORMAT.limit else _cut(element, strip_markdown):
                if len(text.repr) > room:
                    parts.append(MessageChain())
                    room = FORMAT.limit
                parts[-1].append(text)
                room -= len(text.repr)
        else:
            parts[-1].append(element)
    return [part for part in parts if not all(isinstance(element, Reply) for element in part)]


def _cut(text: Text | Notice, strip_markdown: bool) -> Iterator[Text]:
    if strip_markdown:  # Now, because a part that starts inside a code block could not be read alone.
        return FORMAT.pieces(text.repr)
    return map(Text, cut_as_written(text.repr, FORMAT.limit))


def without_markdown(part: MessageChain) -> MessageChain:
    def strip(markdown: str) -> Text:
        plain = PLAIN.render(unfold_links(parse(markdown)))
        return Text(plain if len(plain) <= FORMAT.limit else markdown)  # A table grows when it is lined up.

    def stripped(element: BaseMessageElement) -> BaseMessageElement:
        if isinstance(element, Forward):
            chains = list(map(without_markdown, element.chains))
            return Forward(chains, element.message_id, element.merge, element.authors)
        return strip(element.repr) if type(element) is Text else element

    return MessageChain(map(stripped, part))


async def action_for(message: Outgoing, self_id: str, max_bytes: int) -> tuple[str, Json]:
    session = message.session
    kind, key = ("group", "group_id") if session.is_group else ("private", "user_id")
    chat = {key: number(session.session_id)}
    match message.chain.message_list:
        case [Poke() as poke]:
            return "group_poke" if session.is_group else "friend_poke", {"user_id": number(poke.pid), **chat}
        case [File() as file]:
            upload = await read_upload(file, max_bytes=max_bytes)
            return f"upload_{kind}_file", {**chat, "file": _content(upload), "name": upload.name}
        case [Media() as media]:
            upload = await read_upload(media, max_bytes=max_bytes)
            return f"send_{kind}_msg", {**chat, "message": [_upload_segment(media, upload)]}
        case [Forward() as forward]:
            return f"send_{kind}_forward_msg", {**chat, "messages": await _nodes(forward, message, self_id)}
    return f"send_{kind}_msg", {**chat, "message": [await _segment(part, message) for part in message.chain]}


async def _segment(element: BaseMessageElement, message: Outgoing) -> Json:
    match element:
        case Text():
            kind, data = "text", {"text": element.repr}
        # Only a plugin may mention everyone, and a private chat has no mentions.
        case At() if message.session.is_group and not (message.is_answer and element.pid in ("all", "0")):
            kind, data = "at", {"qq": element.pid}
        case At():
            kind, data = "text", {"text": f"@{element.nickname or element.pid} "}
        case Reply():
            kind, data = "reply", {"id": element.message_id}
        case Emoji():
            kind, data = "face", {"id": element.emoji_id}
        case Card():
            card = element.data
            kind, data = "json", {"data": card if isinstance(card, str) else fastjson.as_text(card)}
        case Media():
            return await _media_segment(element)
        case _:
            kind, data = "text", {"text": element.repr}
    return {"type": kind, "data": data}


async def _media_segment(media: Media) -> Json:
    try:
        return _upload_segment(media, await read_upload(media))
    except RefusedError as error:
        log.warning("an attachment was left out of a message", error=str(error))
        return {"type": "text", "data": {"text": f"[{media.type.name}]"}}


def _upload_segment(media: Media, upload: Upload) -> Json:
    kind = "image" if isinstance(media, Sticker) else media.type.value
    return {"type": kind, "data": {"file": _content(upload)}}


def _content(upload: Upload) -> str:
    # Never a path, which another container cannot open, nor a link, which would be fetched unchecked.
    return f"base64://{base64.b64encode(upload.data).decode()}"


async def _nodes(forward: Forward, message: Outgoing, self_id: str) -> list[Json]:
    authors = [*(forward.authors or ()), *[("", "")] * len(forward.chains)]
    nodes: list[Json] = [
        {
            "user_id": user_id or self_id,
            "nickname": name or self_id,
            "content": [await _segment(part, message) for part in chain],
        }
        for chain, (user_id, name) in zip(forward.chains, authors, strict=False)
    ]
    if not nodes and (ids := forward.message_id):
        listed = ids if isinstance(ids, list) else str(ids).split(",")
        nodes = [{"id": str(message_id).strip()} for message_id in listed]
    return [{"type": "node", "data": node} for node in nodes]
