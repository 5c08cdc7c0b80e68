"""Personas: the files in data/personas. One is read for each turn that uses it, so an edit holds at once."""

import asyncio
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from core.chat import KiraMessageBatchEvent, KiraMessageEvent
from core.llm import LLMRequest
from core.plugin import BasePlugin, Priority, RoostError, logger, on, read_document, register

FOLDER = "data/personas"


class Personas(BasePlugin):
    class Settings(BaseModel):
        default: str = ""

    texts = {
        "current": {"en": "This chat's persona is {name}.", "zh": "本会话的人格是 {name}。"},
        "choices": {"en": "Choose from: {names}", "zh": "可选：{names}"},
        "none": {
            "en": "There are no others. The owner can add one as data/personas/NAME.md.",
            "zh": "暂无其他人格，可添加文件 data/personas/名称.md。",
        },
        "unknown": {"en": 'There is no persona "{name}".', "zh": "没有名为“{name}”的人格。"},
        "unreadable": {
            "en": "Persona {name} is not used, because {error}",
            "zh": "人格 {name} 无法使用：{error}",
        },
    }

    async def initialize(self) -> None:
        self._chosen: dict[str, str] = await self.ctx.store.items()
        self._is_attached = False
        if self._chosen or any(settings.default for settings in self.ctx.all_settings()):
            self._attach()

    @register.command(
        help={"en": "Show or change this chat's persona.", "zh": "查看或切换本会话的人格。"},
        admin="in groups",
    )
    async def persona(self, event: KiraMessageEvent, name: str = "") -> str:
        sid, name, files = event.session.sid, name.casefold(), await asyncio.to_thread(self._files)
        choices = self.ctx.text("choices" if files else "none", names=", ".join(["default", *files]))
        if name == "default":
            await self.ctx.store.delete(sid)
            self._chosen.pop(sid, None)
        elif name in files:
            await self.ctx.store.set(sid, name)
            self._chosen[sid] = name
            self._attach()
        elif name:
            return f"{self.ctx.text('unknown', name=name[:60])}\n{choices}"
        chosen = self._name_for(sid)
        current = self.ctx.text("current", name=chosen if chosen in files else "default")
        return current if name else f"{current}\n{choices}"

    def _attach(self) -> None:
        """Turns pass this plugin only once some chat has a persona."""
        if not self._is_attached:
            self._is_attached = True
            self.ctx.attach(on.llm_request(Priority.SYS_HIGH)(partial(self._play)))

    async def _play(self, event: KiraMessageBatchEvent, request: LLMRequest) -> None:
        if not (name := self._name_for(event.sid)):
            return
        try:
            request.section("persona").content = await asyncio.to_thread(self._read, name)
        except (RoostError, OSError) as error:
            logger.warning(problem := self.ctx.text("unreadable", name=name, error=error))
            self.ctx.chats.alert(problem)

    def _name_for(self, sid: str) -> str:
        """A thread has its group's choice unless it has its own."""
        chosen = self._chosen.get(sid) or self._chosen.get(sid.partition("/")[0])
        return chosen or str(self.ctx.settings_for(sid).default).casefold()

    def _files(self) -> dict[str, Path]:
        found = sorted((self.ctx.home / FOLDER).glob("[!.]*"))
        return {path.stem.casefold(): path for path in found if path.suffix.lower() in (".md", ".txt")}

    def _read(self, name: str) -> str:
        if (path := self._files().get(name)) is None:
            raise RoostError(f"there is no {FOLDER}/{name}.md. Add it, or choose another with /persona.")
        return read_document(path.read_bytes(), "text/plain").strip()
