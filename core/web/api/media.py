"""The files of data/media."""

from __future__ import annotations

import asyncio
import mimetypes
from pathlib import Path
from typing import TYPE_CHECKING

from aiohttp import web

from core.base.fastjson import Json
from core.chat.media import sniff_mime
from core.web.reading import file_name

if TYPE_CHECKING:
    from core.app import Bot

SHOWN = ("image/png", "image/jpeg", "image/gif", "image/webp", "audio/", "video/")
"""Any other kind, such as HTML or SVG, could run a script. So it is only ever downloaded."""


async def upload(bot: Bot, request: web.Request) -> Json:
    name, data = file_name(request.query.get("name", "")), await request.read()
    return described(await bot.pipeline.attachments.keep(data, name, sniff_mime(data)), name)


async def download(bot: Bot, request: web.Request) -> web.FileResponse:
    path = await path_of(bot, request.match_info["name"])
    headers = {"Content-Security-Policy": "sandbox; default-src 'none'; img-src 'self'; media-src 'self'"}
    if _kind_of(path.name) == "file":
        headers |= {"Content-Type": "application/octet-stream", "Content-Disposition": "attachment"}
    return web.FileResponse(path, headers=headers)


async def path_of(bot: Bot, name: str) -> Path:
    path = bot.store.media.folder / file_name(name)
    if not await asyncio.to_thread(lambda: path.is_file() and not path.is_symlink()):
        raise web.HTTPNotFound(text="There is no such file. It may have expired.")
    return path


def described(path: str, title: str | None = None) -> Json:
    """A file in data/media, as the API speaks of it."""
    name = Path(path).name
    return {"name": name, "title": title or name.partition("-")[2] or name, "kind": _kind_of(name)}


def _kind_of(name: str) -> str:
    mime = mimetypes.guess_type(name)[0] or ""
    return mime.partition("/")[0] if mime.startswith(SHOWN) else "file"
