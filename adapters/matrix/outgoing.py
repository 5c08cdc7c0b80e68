"""A part of a message as the content of an event."""

import asyncio
from dataclasses import replace
from urllib.parse import quote

from adapters.matrix.homeserver import Homeserver
from core.adapter import (
    HTML,
    Json,
    Piece,
    RefusedError,
    TextFormat,
    Upload,
    fastjson,
    read_upload,
)
from core.chat import Image, Media, Record, Sticker, Video

_KINDS: dict[type[Media], str] = {Image: "m.image", Sticker: "m.image", Record: "m.audio", Video: "m.video"}


def _pill(name: str, user_id: str) -> str:
    return f'<a href="https://matrix.to/#/{quote(user_id, safe="@:")}">{name.replace("@@", "@", 1)}</a>'


TEXT_FORMAT = TextFormat(
    replace(HTML, wraps={**HTML.wraps, "mention": _pill}),
    # An event holds 65,536 bytes of JSON, an edit has the text three times, and encryption adds a third.
    limit=15_000,
    measure=lambda markup: len(fastjson.dumps(markup)),
)


def text_content(piece: Piece) -> Json:
    # With m.mentions present, only those whom it names are pinged, whatever the text says of "@room".
    users = [user for user in piece.mentions if user.startswith("@")]
    content = {"msgtype": "m.text", "body": piece.text, "m.mentions": {"user_ids": users} if users else {}}
    if piece.markup != piece.text:
        content |= {"format": "org.matrix.custom.html", "formatted_body": piece.markup}
    return content


def edit_content(event_id: str, piece: Piece) -> Json:
    content = text_content(piece)
    return {
        "msgtype": "m.text",
        "body": f"* {piece.text}",
        "m.mentions": content["m.mentions"],
        "m.new_content": content,
        "m.relates_to": {"rel_type": "m.replace", "event_id": event_id},
    }


async def media_content(media: Media, server: Homeserver, *, encrypted: bool) -> Json:
    name, data, mime = file = await read_upload(media, max_bytes=await _upload_limit(server))
    where: Json
    if encrypted:
        from adapters.matrix.crypto.files import encrypt

        ciphertext, keys = await asyncio.to_thread(encrypt, data)
        address = await server.upload(Upload("file", ciphertext, "application/octet-stream"))
        where = {"file": keys | {"url": address}}
    else:
        where = {"url": await server.upload(file)}
    return {
        "msgtype": _KINDS.get(type(media), "m.file"),
        "body": name,
        **where,
        "info": {"mimetype": mime, "size": len(data)},
        "m.mentions": {},
    }


def relation(thread: str | None, reply_to: str | None) -> Json:
    """What puts an event into a thread, under a quotation, or both."""
    fields: Json = {"m.in_reply_to": {"event_id": reply_to or thread}} if reply_to or thread else {}
    if thread:
        fields |= {"rel_type": "m.thread", "event_id": thread, "is_falling_back": not reply_to}
    return {"m.relates_to": fields} if fields else {}


async def _upload_limit(server: Homeserver) -> int | None:
    """Asked first, since a homeserver may hang up on a large upload without saying why."""
    try:
        config = await server.request("GET", "/_matrix/client/v1/media/config", timeout=10)
    except RefusedError:  # It is older than Matrix 1.11.
        return None
    return limit if isinstance(limit := config.get("m.upload.size"), int) else None
