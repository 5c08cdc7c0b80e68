"""Files on their way in and out."""

import mimetypes
from typing import NamedTuple

from core.adapter.errors import RefusedError
from core.chat import File, Image, Media, MediaError, Record, Video


class Upload(NamedTuple):
    name: str
    data: bytes
    mime: str


async def read_upload(media: Media, *, max_bytes: int | None = None) -> Upload:
    """A file that is about to be sent. Raises RefusedError when it is gone or too large."""
    try:
        data = await media.to_bytes()
    except MediaError as error:
        raise RefusedError(str(error)) from None
    mime = media.mime or "application/octet-stream"
    name = media.name or media.type.value + (mimetypes.guess_extension(mime) or "")
    if max_bytes and len(data) > max_bytes:
        raise RefusedError(f"{name} is larger than the platform's limit of {max_bytes / 1e6:g} MB.")
    return Upload(name, data, mime)


def media_class(mime: str | None, *, is_voice: bool = False) -> type[Media]:
    """The element that an incoming attachment becomes."""
    if is_voice:
        return Record
    return {"image": Image, "video": Video}.get((mime or "").partition("/")[0], File)
