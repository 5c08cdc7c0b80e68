"""The files of data/media, as the API speaks of them."""

import mimetypes
from pathlib import Path

from core.base.fastjson import Json

SHOWN = ("image/png", "image/jpeg", "image/gif", "image/webp", "audio/", "video/")
"""Any other kind, such as HTML or SVG, could run a script. So it is only ever downloaded."""


def described(path: str, title: str | None = None) -> Json:
    name = Path(path).name
    kind = (shown_as(name) or "file").partition("/")[0]
    return {"name": name, "title": title or name.partition("-")[2] or name, "kind": kind}


def shown_as(name: str) -> str | None:
    """The file's media type, if a page may show it."""
    mime = mimetypes.guess_type(name, strict=False)[0] or ""  # Before Python 3.13, WebP is not a strict one.
    return mime if mime.startswith(SHOWN) else None
