"""Files on their way between a chat and its working folder."""

from __future__ import annotations

import mimetypes
import re
from collections.abc import Callable, Iterable
from typing import Any

from core.chat import (
    BaseMessageElement,
    ChatEvent,
    File,
    Image,
    Media,
    MessageChain,
    Sticker,
    decode_chain,
    encode_chain,
)
from core.plugin import PluginContext

WAITING_FILES = 20
PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


class PendingFiles:
    """The chat's latest files that are not in its folder yet. They are downloaded only when code runs."""

    def __init__(self, ctx: PluginContext) -> None:
        self._store = ctx.store
        self._clock = ctx.clock

    async def note(self, sid: str, chain: MessageChain) -> None:
        if new := files_in(chain.walk()):
            await self._change(sid, lambda old: [*old, *new][-WAITING_FILES:])

    async def waiting(self, sid: str) -> dict[str, Media]:
        return by_name(_decoded(await self._store.get(f"files:{sid}")))

    async def done_with(self, sid: str, files: Iterable[Media]) -> None:
        done = {(file.name, file.file) for file in files}
        await self._change(sid, lambda old: [file for file in old if (file.name, file.file) not in done])

    async def forget(self, sid: str) -> None:
        await self._store.delete(f"files:{sid}")

    async def expire(self, before: float) -> None:
        for key, kept in (await self._store.items("files:")).items():
            if kept["time"] < before:
                await self._store.delete(key)

    async def _change(self, sid: str, change: Callable[[list[Media]], list[Media]]) -> None:
        """In one step, since files arrive while code runs."""

        def changed(kept: Any) -> dict[str, Any]:
            newest = {name_of(file) if file.name else file.file: file for file in change(_decoded(kept))}
            return {"time": self._clock.now(), "files": encode_chain(MessageChain(list(newest.values())))}

        await self._store.update(f"files:{sid}", changed)


def _decoded(kept: Any) -> list[Media]:
    return files_in(decode_chain(kept["files"])) if kept else []


def files_in(elements: Iterable[BaseMessageElement]) -> list[Media]:
    return [each for each in elements if isinstance(each, Media) and not isinstance(each, Sticker)]


def by_name(files: Iterable[Media]) -> dict[str, Media]:
    named: dict[str, Media] = {}
    for number, file in enumerate(files, 1):
        name = name_of(file)
        named[f"{number}_{name}" if name in named else name] = file
    return named


def name_of(file: Media) -> str:
    """A name that stays in the folder, whatever the sender called the file."""
    name = re.sub(r'[<>:"|?*\x00-\x1f]', "_", re.split(r"[/\\]", file.name or "")[-1])[-80:].strip(". ")
    return name or f"{file.type.name.lower()}{mimetypes.guess_extension(file.mime or '') or ''}"


async def send(event: ChatEvent, name: str, data: bytes | None) -> str:
    """Returns what the model is told."""
    if not isinstance(data, bytes):
        return f"{name} was not sent to the chat: it is empty, too large, or one of too many."
    shown = name_of(File(None, name))
    is_picture = shown.lower().endswith(PICTURES)
    sent = await event.reply(Image(data, name=shown) if is_picture else File(data, shown, len(data)))
    return f"Sent to the chat: {name}" if sent.ok else f"{name} could not be sent: {sent.err}"
