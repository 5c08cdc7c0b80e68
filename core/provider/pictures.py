"""The pictures of a request, and their conversion to a form that every model takes."""

import base64
import hashlib
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path

from core.chat.media import sniff_mime

COMMON_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
MAX_SENT_BYTES = 3_750_000
"""Anthropic takes 5 MB, counted in base64."""
MAX_FILE_BYTES = 64 * 2**20
MAX_PIXELS = 64_000_000
CONVERTED_SIDE = 1568
"""Providers scale a larger picture down themselves."""
CONVERTED_BYTES = 2**19

_READABLE = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF", "ICO")
"""Pillow reads some other formats by running a program."""


@dataclass(eq=False, repr=False)
class Picture:
    name: str
    key: str
    data: bytes = b""
    mime: str | None = None
    link: str = ""
    """The address of one that the provider fetches for itself."""

    @classmethod
    def load(cls, source: Path | str) -> "Picture":
        """From a file, a data URL or a web address. It blocks."""
        if isinstance(source, Path):
            name, data, declared = source.name, _read(source), None
        elif source.startswith("data:"):
            head, _, encoded = source.partition(";base64,")
            name, data, declared = "", _decode(encoded), head.removeprefix("data:")
        else:
            key = _digest(source.encode(errors="replace"))
            return cls(f"{key[:8]} (a link)", key, link=source)
        key = _digest(data)
        return cls(name or f"{key[:8]} (inline)", key, data, sniff_mime(data) or declared)

    def url(self, *, convert: bool) -> str:
        """Empty when it cannot be sent. It blocks."""
        if convert:
            return self._converted
        if self.link or not self.data:
            return self.link
        is_common = self.mime in COMMON_TYPES and len(self.data) <= MAX_SENT_BYTES
        return _data_url(self.data, self.mime) if is_common else self._converted

    @cached_property
    def _converted(self) -> str:
        try:
            return _data_url(_as_jpeg(self.data), "image/jpeg") if self.data else ""
        except Exception:  # Pillow's decoders raise many kinds of error on a damaged file.
            return ""


def _as_jpeg(data: bytes) -> bytes:
    """Of an animation, the first frame."""
    from PIL import Image, ImageOps

    with Image.open(BytesIO(data), formats=_READABLE) as original:
        original.draft("RGB", (CONVERTED_SIDE, CONVERTED_SIDE))
        if original.width * original.height > MAX_PIXELS:
            raise ValueError("too many pixels")
        picture = ImageOps.exif_transpose(original).convert("RGBA")
    side = CONVERTED_SIDE
    while True:
        picture.thumbnail((side, side))
        flat = Image.new("RGB", picture.size, "white")
        flat.paste(picture, mask=picture)
        flat.save(output := BytesIO(), "JPEG", quality=85)
        if output.tell() <= CONVERTED_BYTES:
            return output.getvalue()
        side = side * 2 // 3


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes() if path.stat().st_size <= MAX_FILE_BYTES else b""
    except OSError:
        return b""


def _decode(encoded: str) -> bytes:
    try:
        return base64.b64decode(encoded)
    except ValueError:
        return b""


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _data_url(data: bytes, mime: str | None) -> str:
    return f"data:{mime};base64,{base64.b64encode(data).decode()}"
