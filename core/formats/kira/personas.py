"""`ctx.persona_mgr`: `persona` under [chat], whose id is "default", and the files in data/personas."""

from __future__ import annotations

import asyncio
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from core.base.files import read_text, write_atomically
from core.formats.kira.lacking import View
from core.formats.kira.plugins import change_config

if TYPE_CHECKING:
    from core.app import Bot

__all__ = ["PersonaInfo", "PersonaManager"]

PERSONAS_FOLDER = "data/personas"
CHOICE = ("plugins", "personas", "settings", "default")


@dataclass
class PersonaInfo:
    id: str
    name: str | None = None
    format: str | None = "text"
    content: str | None = ""
    created_at: int | None = None
    is_active: bool | None = False


class PersonaManager(View):
    known_as = "ctx.persona_mgr"

    def __init__(self, bot: Bot) -> None:
        self._bot = bot

    async def list_personas(self) -> list[PersonaInfo]:
        return await asyncio.to_thread(self._read_all)

    async def get_active_persona(self) -> PersonaInfo:
        return next(each for each in await self.list_personas() if each.is_active)

    async def get_persona(self, persona_id: str | None = None) -> PersonaInfo | None:
        if not persona_id:
            return await self.get_active_persona()
        return next((each for each in await self.list_personas() if each.id == file_stem(persona_id)), None)

    async def create_persona(self, persona: PersonaInfo) -> bool:
        if await self.get_persona(persona.id):
            return False
        await self._write(persona)
        return True

    async def update_persona(self, persona: PersonaInfo) -> bool:
        if not await self.get_persona(persona.id):
            return False
        if persona.id == "default":
            await change_config(self._bot, {("chat", "persona"): persona.content or ""})
        else:
            await self._write(persona)
        return True

    async def delete_persona(self, persona_id: str) -> bool:
        """The active one stays."""
        persona = await self.get_persona(persona_id)
        if not persona or persona.is_active or persona.id == "default":
            return False
        await asyncio.to_thread(lambda: self._files()[persona.id].unlink())
        return True

    async def set_active_persona(self, persona_id: str) -> bool:
        if persona := await self.get_persona(persona_id):
            await change_config(self._bot, {CHOICE: None if persona.id == "default" else persona.id})
        return persona is not None

    async def _write(self, persona: PersonaInfo) -> None:
        stem, text = file_stem(persona.id), (persona.content or "").encode()
        new = self._bot.home / PERSONAS_FOLDER / f"{stem}.md"
        await asyncio.to_thread(lambda: write_atomically(self._files().get(stem, new), text))

    def _files(self) -> dict[str, Path]:
        found = sorted((self._bot.home / PERSONAS_FOLDER).glob("[!.]*"))
        return {path.stem.casefold(): path for path in found if path.suffix.lower() in (".md", ".txt")}

    def _read_all(self) -> list[PersonaInfo]:
        config = self._bot.config
        personas = {"default": PersonaInfo("default", "default", "text", config.chat.persona, 0)}
        for stem, path in self._files().items():
            personas[stem] = PersonaInfo(stem, path.stem, "text", read_text(path), int(path.stat().st_mtime))
        chosen = entry.settings.get("default", "") if (entry := config.plugins.get("personas")) else ""
        personas.get(str(chosen).casefold(), personas["default"]).is_active = True
        return list(personas.values())


def file_stem(name: str) -> str:
    return re.sub(r'[<>:"/\\|?*\x00-\x1f]|^\.', "_", str(name)).casefold()
