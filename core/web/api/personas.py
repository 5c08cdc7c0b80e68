"""The files in data/personas. They are read for each turn, so a change holds at once."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from aiohttp import web

from core.base.errors import RoostError
from core.base.fastjson import Json
from core.base.files import write_atomically
from core.builtin.personas.files import FOLDER, persona_files, read_persona
from core.web.reading import Body, body_of, file_name

if TYPE_CHECKING:
    from core.app import Bot


class Persona(Body):
    text: str


async def index(bot: Bot, _: web.Request) -> list[Json]:
    def read() -> list[Json]:
        return [{"name": name, "text": _text_of(path)} for name, path in persona_files(bot.home).items()]

    return await asyncio.to_thread(read)


async def save(bot: Bot, request: web.Request) -> Json:
    name, text = file_name(request.match_info["name"]).casefold(), (await body_of(request, Persona)).text
    if name == "default":
        raise RoostError('"default" stands for persona under [chat]. Choose another name.')
    path = (await asyncio.to_thread(persona_files, bot.home)).get(name, bot.home / FOLDER / f"{name}.md")
    try:
        await asyncio.to_thread(write_atomically, path, f"{text.strip()}\n".encode())
    except OSError as error:
        raise RoostError(f"{path} cannot be written: {error.strerror}.") from None
    return {}


async def remove(bot: Bot, request: web.Request) -> Json:
    files = await asyncio.to_thread(persona_files, bot.home)
    if not (path := files.get(request.match_info["name"].casefold())):
        raise web.HTTPNotFound(text="There is no such persona.")
    try:
        await asyncio.to_thread(path.unlink)
    except OSError as error:
        raise RoostError(f"{path} cannot be removed: {error.strerror}.") from None
    return {}


def _text_of(path: Path) -> str:
    try:
        return read_persona(path)
    except (RoostError, OSError):
        return ""
