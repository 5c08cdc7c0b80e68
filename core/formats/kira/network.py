"""`core.utils.network`. It fetches within the owner's limits under [media]."""

import asyncio
from pathlib import Path

from core.base.net import download
from core.formats.compat.bot import running_host

__all__ = ["download_file", "get_file_content"]


async def get_file_content(url: str, proxy: str | None = None, timeout: float = 60) -> bytes:
    media = running_host().config.media
    fetched = await download(
        url,
        max_bytes=media.attachment_bytes,
        timeout=timeout,
        trusted_hosts=media.trusted_hosts,
        proxy=proxy or media.proxy,
    )
    return fetched.data


async def download_file(url: str, path: str | Path, proxy: str | None = None, timeout: float = 60) -> None:
    await asyncio.to_thread(Path(path).write_bytes, await get_file_content(url, proxy, timeout))
