"""Fetching and keeping the files that messages hold. This is the bot's `MediaBackend`."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote

from core.base.errors import describe
from core.base.logs import current_chat, log
from core.base.net import download
from core.base.secrets import Secrets
from core.chat import File, Image, Media, MediaError, Message, MessageChain, Text
from core.chat.chain import chains_in
from core.config import Config
from core.platforms.platform import Platforms
from core.store.media import MediaFolder

FETCHED_PER_TURN = 10
"""The newest pictures and files of a batch are fetched for it. Older ones show as placeholders."""


class Attachments:
    def __init__(
        self,
        home: Path,
        config: Callable[[], Config],
        secrets: Secrets,
        files: MediaFolder,
        platforms: Platforms,
    ) -> None:
        self._home = home
        self._config = config
        self._secrets = secrets
        self._files = files
        self._platforms = platforms

    async def fetch(self, media: Media) -> bytes:
        settings = self._config().media
        self._check_size(media.size or 0)
        try:
            if media.origin:
                return await self._platforms[media.origin[0]].adapter.download(media.origin[1])
            limit, trusted = settings.attachment_bytes, settings.trusted_hosts
            return (
                await download(media.file, max_bytes=limit, trusted_hosts=trusted, proxy=settings.proxy)
            ).data
        except Exception as error:
            raise MediaError(self._secrets.redact(describe(error))) from None

    async def keep(self, data: bytes, name: str | None, mime: str | None, sid: str = "") -> str:
        """It belongs to this chat, or else to the one whose work is running."""
        self._check_size(len(data))
        limit = self._config().media.folder_mb * 2**20
        path = await self._files.keep(data, name, mime, limit, sid or current_chat.get() or "")
        return path.relative_to(Path.cwd()).as_posix() if self._home == Path.cwd() else str(path)

    async def store_content(self, chain: MessageChain, *, copy_files: bool = False) -> None:
        """Move content that is inside the elements to the media folder, so that only references are stored.

        With `copy_files`, files elsewhere on disk are copied there too: their owner may soon remove them.
        So is a file whose address holds a secret, since an address is stored, and IRC shows it.
        """
        for media in chain.walk():
            if isinstance(media, Media) and (media.file_type != "url" or self._holds_secret(media.file)):
                kept = media.path and (self._home / media.path).parent == self._files.folder
                if not kept and (copy_files or not media.path):
                    media.path = await self.keep(await media.to_bytes(), media.name, media.mime)
                if media.path:
                    media.file, media.file_type = media.path, "path"

    async def store_incoming(self, chain: MessageChain) -> None:
        """Like `store_content`. A note takes the place of each attachment that cannot be kept."""
        for index, element in enumerate(chain):
            for inner in chains_in(element):
                await self.store_incoming(inner)
            if isinstance(element, Media):
                try:
                    await self.store_content(MessageChain([element]))
                except MediaError as error:
                    chain[index] = Text(f"[{element.type.name}: {error}]")

    async def fetch_for_turn(self, messages: list[Message]) -> None:
        found: list[Image | File] = []
        for message in messages:
            found += message.chain.find_all((Image, File))
        if found and (wanted := [media for media in found if not media.path]):
            await asyncio.gather(*map(self._fetch_or_mark, wanted[-FETCHED_PER_TURN:]))

    async def _fetch_or_mark(self, media: Image | File) -> None:
        try:
            await media.to_path()
            if isinstance(media, Image) and not (media.mime or "").startswith("image/"):
                raise MediaError("It is not a picture.")
        except MediaError as error:
            log.warning("an attachment cannot be had", error=str(error))
            media.path = None
            if isinstance(media, Image):
                media.caption = media.caption or "(could not be loaded)"
            else:
                media.name = f"{media.name or 'file'} (could not be loaded: {error})"

    def _holds_secret(self, url: str) -> bool:
        return any(self._secrets.redact(form) != form for form in (url, unquote(url)))

    def _check_size(self, size: int) -> None:
        if size > (limit := self._config().media.attachment_mb) * 2**20:
            raise MediaError(f"The file is larger than the limit of {limit:g} MB.")
