"""`ctx.persona_mgr`: `persona` under [chat], whose id is "default", and the files in data/personas."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass

from core.formats.compat.bot import default_persona
from core.formats.kira.lacking import View
from core.host import Host
from core.host.personas import file_stem

__all__ = ["PersonaInfo", "PersonaManager"]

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

    def __init__(self, host: Host) -> None:
        self._host = host

    async def list_personas(self) -> list[PersonaInfo]:
        config, files = self._host.config, self._host.personas
        personas = {"default": PersonaInfo("default", "default", "text", config.chat.persona, 0)}
        for name, path in (await files.files()).items():
            changed = (await asyncio.to_thread(path.stat)).st_mtime
            personas[name] = PersonaInfo(name, path.stem, "text", await files.read(name), int(changed))
        personas.get(default_persona(config).casefold(), personas["default"]).is_active = True
        return list(personas.values())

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
        if not (found := await self.get_persona(persona.id)):
            return False
        if found.id == "default":
            await self._host.settings.edit({("chat", "persona"): persona.content or ""})
        else:
            await self._write(persona)
        return True

    async def delete_persona(self, persona_id: str) -> bool:
        """The active one stays."""
        persona = await self.get_persona(persona_id)
        if not persona or persona.is_active or persona.id == "default":
            return False
        return await self._host.personas.remove(persona.id)

    async def set_active_persona(self, persona_id: str) -> bool:
        if persona := await self.get_persona(persona_id):
            await self._host.settings.edit({CHOICE: None if persona.id == "default" else persona.id})
        return persona is not None

    async def _write(self, persona: PersonaInfo) -> None:
        await self._host.personas.save(file_stem(persona.id), persona.content or "")
