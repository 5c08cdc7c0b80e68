"""Paths, downloads and other small things."""

from __future__ import annotations

import asyncio
import base64
from functools import partial
from pathlib import Path
from typing import Any

from packaging.version import Version

from core import chat
from core.formats.astrbot.api.components import Image, Plain, Reply
from core.formats.astrbot.files import home, temporary_file
from core.formats.astrbot.lacking import lacking


def _path(below: str) -> str:
    (path := home() / below).mkdir(parents=True, exist_ok=True)
    return str(path)


_PATHS = {
    "get_astrbot_root": "",
    "get_astrbot_path": "",
    "get_astrbot_data_path": "data",
    "get_astrbot_config_path": "data/config",
    "get_astrbot_plugin_path": "data/plugins",
    "get_astrbot_plugin_data_path": "data/plugin_data",
    "get_astrbot_temp_path": "data/temp",
}
globals().update({name: partial(_path, below) for name, below in _PATHS.items()})

ALLOWED_IMAGE_EXTENSIONS = {
    *(".bmp", ".gif", ".heic", ".jpeg", ".jpg", ".png", ".svg", ".tif", ".tiff", ".webp"),
}

__all__ = [
    "ALLOWED_IMAGE_EXTENSIONS",
    *("AstrBotError", "VersionComparator", "download_file", "download_image_by_url", "file_to_base64"),
    *("extract_quoted_message_images", "extract_quoted_message_text", "save_temp_img", *_PATHS),
]


class AstrBotError(Exception):
    pass


async def download_file(url: str, path: str, *_: Any, **__: Any) -> None:
    await asyncio.to_thread(Path(path).write_bytes, await chat.File(url).to_bytes())


async def download_image_by_url(
    url: str, post: bool = False, post_data: Any = None, path: str | None = None
) -> str:
    if post:
        raise lacking("download_image_by_url(post=True)")
    if path:
        await download_file(url, path)
    return path or await Image(url).convert_to_file_path()


def save_temp_img(img: Any) -> str:
    """From bytes, or from one of Pillow's pictures."""
    path = temporary_file(".jpg" if isinstance(img, bytes) else ".png")
    if isinstance(img, bytes):
        path.write_bytes(img)
    else:
        img.save(path)
    return str(path)


def file_to_base64(file_path: str) -> str:
    return f"base64://{base64.b64encode(Path(file_path).read_bytes()).decode()}"


def _quoted(event: Any, reply: Reply | None) -> list[Any]:
    reply = reply or next((part for part in event.get_messages() if isinstance(part, Reply)), None)
    return reply.chain if reply else []


async def extract_quoted_message_text(event: Any, reply_component: Any = None, **_: Any) -> str | None:
    return "".join(part.text for part in _quoted(event, reply_component) if isinstance(part, Plain)) or None


async def extract_quoted_message_images(event: Any, reply_component: Any = None, **_: Any) -> list[str]:
    pictures = [part for part in _quoted(event, reply_component) if isinstance(part, Image)]
    return [part.url or await part.convert_to_file_path() for part in pictures]


class VersionComparator:
    @staticmethod
    def compare_version(v1: str, v2: str) -> int:
        first, second = Version(v1), Version(v2)
        return (first > second) - (first < second)
