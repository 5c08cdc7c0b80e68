"""The parts of a message that are files."""

from __future__ import annotations

import asyncio
import base64
import shutil
from pathlib import Path
from typing import IO, Any, ClassVar, Self

from core import chat
from core.formats.astrbot.api.base_component import BaseMessageComponent
from core.formats.astrbot.files import home, temporary_file


class Attachment(BaseMessageComponent):
    _defaults = {"file": "", "url": "", "path": ""}
    _received: tuple[str, chat.Media] | None = None
    """The source that it came with, and the element through which its platform gives the content."""
    _kind: ClassVar[type[chat.Media]]
    file: str
    url: str

    def __init__(self, file: str | Path | None = "", **fields: Any) -> None:
        super().__init__(file=str(file or ""), **fields)

    @classmethod
    def fromFileSystem(cls, path: str | Path, **fields: Any) -> Self:
        whole = Path(path).absolute()
        return cls(file=whole.as_uri(), **{**fields, "path": str(whole)})

    @classmethod
    def fromURL(cls, url: str, **fields: Any) -> Self:
        return cls(file=url, **fields)

    @classmethod
    def fromBase64(cls, base64: str, **fields: Any) -> Self:
        return cls(file=f"base64://{base64}", **fields)

    def _source(self) -> str:
        return self.url or self.file

    def _media(self) -> chat.Media:
        if self._received and self._received[0] == self._source():
            return self._received[1]
        return self._kind(self._source())

    async def convert_to_file_path(self) -> str:
        """What was not a file of the plugin's is a copy, because plugins move and remove it."""
        media = self._media()
        is_own = media.path and not self._received
        kept = home() / await media.to_path()
        if is_own:
            return str(kept)
        return str(await asyncio.to_thread(shutil.copyfile, kept, temporary_file(kept.suffix)))

    async def convert_to_base64(self) -> str:
        return await self._media().to_base64()


class Image(Attachment):
    _kind = chat.Image

    @classmethod
    def fromBytes(cls, byte: bytes) -> Self:
        return cls.fromBase64(base64.b64encode(byte).decode())

    @classmethod
    def fromIO(cls, IO: IO[bytes]) -> Self:
        return cls.fromBytes(IO.read())


class Record(Attachment):
    _defaults = {**Attachment._defaults, "text": None}
    _kind = chat.Record


class Video(Attachment):
    _defaults = {**Attachment._defaults, "cover": ""}
    _kind = chat.Video


class File(Attachment):
    _defaults = {"name": "", "file": "", "url": ""}
    _kind = chat.File
    name: str

    def __init__(self, name: str = "", file: str | Path = "", url: str = "", **_: Any) -> None:
        super().__init__(file, name=name, url=url)

    @property
    def file_(self) -> str:
        return self.file

    def _source(self) -> str:
        return self.file or self.url

    async def get_file(self, allow_return_url: bool = False) -> str:
        return self.url if allow_return_url and self.url else await self.convert_to_file_path()
