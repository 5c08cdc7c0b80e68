"""The files in data/personas. They are read for each turn, so a change holds at once."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from aiohttp import web

from core.base.documents import read_document
from core.base.errors import RoostError
from core.base.fastjson import Json
from core.base.files import write_atomically
from core.web.reading import Body, body_of, file_name

if TYPE_CHECKING:
    from core.app import Bot

FOLDER = "data/personas"


class Persona(Body):
    text: str


async def index(bot: Bot, _: web.Request) -> list[Json]:
    def read() -> list[Json]:
        return [{"name": name, "text": _text_of(path)} for name, path in _files(bot).items()]

    return await asyncio.to_thread(read)


async def save(bot: Bot, request: web.Request) -> Json:
    name, text = file_name(request.match_info["name"]).casefold(), (await body_of(request, Persona)).text
    if name == "default":
        raise RoostError('"default" stands for persona under [chat]. Choose another name.')
    path = (await asyncio.to_thread(_files, bot)).get(name, bot.home / FOLDER / f"{name}.md")
    try:
        await asyncio.to_thread(write_atomically, path, f"{text.strip()}\n".encode())
    except OSError as error:
        raise RoostError(f"{path} cannot be written: {error.strerror}.") from None
    return {}


async def remove(bot: Bot, request: web.Request) -> Json:
    if not (path := (await asyncio.to_thread(_files, bot)).get(request.match_info["name"].casefold())):
        raise web.HTTPNotFound(text="There is no such persona.")
    await asyncio.to_thread(path.unlink)
    return {}


def _files(bot: Bot) -> dict[str, Path]:
    found = sorted((bot.home / FOLDER).glob("[!.]*"))
    return {path.stem.casefold(): path for path in found if path.suffix.lower() in (".md", ".txt")}


def _text_of(path: Path) -> str:
    try:
        return read_document(path.read_bytes(), "text/plain").strip()
    except (RoostError, OSError):
        return ""
