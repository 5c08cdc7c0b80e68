"""`context.persona_manager`, over data/personas. The one under [chat] is called "default"."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from core.formats.astrbot.api.messages import session_of
from core.formats.astrbot.lacking import View, lacking
from core.formats.compat.bot import DEFAULT_PERSONA, default_persona
from core.host import Host
from core.host.personas import FOLDER, file_stem, persona_files, read_persona

__all__ = ["Persona", "PersonaManager", "Personality"]

Personality = dict[str, Any]


@dataclass
class Persona:
    persona_id: str
    system_prompt: str
    begin_dialogs: list[str] = field(default_factory=list)
    tools: list[str] | None = None
    skills: list[str] | None = None

    def _as_dict(self) -> Personality:
        lists = ("begin_dialogs", "mood_imitation_dialogs", "_begin_dialogs_processed")
        return {"name": self.persona_id, "prompt": self.system_prompt, "tools": None} | {k: [] for k in lists}


class PersonaManager(View):
    known_as = "context.persona_manager"

    def __init__(self, host: Host) -> None:
        self._host = host

    @property
    def personas(self) -> list[Persona]:
        """It blocks while it reads the files, because plugins do not await it."""
        files = persona_files(self._host.home / FOLDER)
        from_files = [Persona(name, read_persona(path)) for name, path in files.items()]
        return [Persona(DEFAULT_PERSONA, self._host.config.chat.persona), *from_files]

    @property
    def personas_v3(self) -> list[Personality]:
        return [each._as_dict() for each in self.personas]

    @property
    def default_persona(self) -> str:
        return default_persona(self._host.config)

    @property
    def selected_default_persona(self) -> Persona:
        return self._find(self.default_persona) or self.personas[0]

    @property
    def selected_default_persona_v3(self) -> Personality:
        return self.selected_default_persona._as_dict()

    def get_persona_v3_by_id(self, persona_id: str | None) -> Personality | None:
        return found._as_dict() if (found := self._find(persona_id)) else None

    async def get_all_personas(self) -> list[Persona]:
        return self.personas

    async def get_persona(self, persona_id: str) -> Persona:
        if (found := self._find(persona_id)) is None:
            raise ValueError(f'There is no persona "{persona_id}" in {FOLDER}.')
        return found

    async def get_default_persona_v3(self, umo: object = None) -> Personality:
        """The one that the chat uses."""
        try:
            sid = session_of(umo).sid
        except ValueError:
            return self.selected_default_persona_v3
        plugins, service = self._host.plugins, "personas.text_for"
        text = await plugins.call(service, sid) if plugins.offers(service) else None
        chosen = (
            next((each for each in self.personas[1:] if each.system_prompt == text), None) if text else None
        )
        return (chosen or Persona(DEFAULT_PERSONA, self._host.config.for_chat(sid).persona))._as_dict()

    async def resolve_selected_persona(self, *, umo: object, **_: Any) -> tuple[str, Personality, None, bool]:
        found = await self.get_default_persona_v3(umo)
        return found["name"], found, None, False

    async def create_persona(self, persona_id: str, system_prompt: str, *_: Any, **__: Any) -> Persona:
        if self._find(persona_id):
            raise ValueError(f'There is a persona "{persona_id}" already.')
        await self._host.personas.save(file_stem(persona_id), system_prompt)
        return await self.get_persona(persona_id)

    async def update_persona(
        self, persona_id: str, system_prompt: str | None = None, *_: Any, **__: Any
    ) -> Persona:
        found = await self.get_persona(persona_id)
        if found.persona_id == DEFAULT_PERSONA:
            raise lacking("a way for plugins to change the persona in config.toml")
        if system_prompt is not None:
            await self._host.personas.save(found.persona_id, system_prompt)
        return await self.get_persona(persona_id)

    async def delete_persona(self, persona_id: str) -> None:
        await self._host.personas.remove((await self.get_persona(persona_id)).persona_id)

    def _find(self, persona_id: str | None) -> Persona | None:
        name = file_stem(persona_id or "")
        return next((each for each in self.personas if each.persona_id == name), None)
