"""Fetching large files so that an interruption costs nothing and a damaged one is never used."""

import asyncio
import hashlib
from collections.abc import Callable
from pathlib import Path

import aiohttp

from core.base.errors import describe
from core.base.net import DownloadError, proxy_for

TIMEOUT = aiohttp.ClientTimeout(total=None, connect=15, sock_read=300)
"""A mirror may be silent for minutes while it fetches a file for itself."""

OnProgress = Callable[[float], None]


async def fetch(url: str, target: Path, sha256: str, proxy: str | None, on_progress: OnProgress) -> None:
    """Make `target` the file with this checksum, going on from what an earlier attempt left."""
    if await asyncio.to_thread(target.exists):
        return
    part = target.with_name(f"{target.name}.part")
    part.touch()
    while True:
        had = part.stat().st_size
        try:
            await _append(url, part, proxy_for(url, proxy), on_progress)
            break
        except (aiohttp.ClientError, TimeoutError) as error:
            if part.stat().st_size <= had:  # A connection that brought something is worth making again.
                reason = str(error) if isinstance(error, aiohttp.ClientConnectorError) else describe(error)
                raise DownloadError(reason) from None
    if await asyncio.to_thread(_checksum, part) != sha256:
        part.unlink()
        raise DownloadError(f"{target.name} arrived with the wrong checksum, and was thrown away")
    part.replace(target)


async def _append(url: str, part: Path, proxy: str | None, on_progress: OnProgress) -> None:
    had = (await asyncio.to_thread(part.stat)).st_size
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={had}-"} if had else {})
    async with (
        aiohttp.ClientSession(timeout=TIMEOUT, read_bufsize=2**20) as http,
        http.get(url, headers=headers, proxy=proxy) as response,
    ):
        if response.status == 416:  # Nothing is left to send; the checksum says whether that is so.
            return
        if response.status not in (200, 206):
            raise DownloadError(f"{response.url.host} answered HTTP {response.status}")
        done = had if response.status == 206 else 0
        total = done + response.content_length if response.content_length else None
        with await asyncio.to_thread(part.open, "ab" if done else "wb") as file:
            async for chunk in response.content.iter_any():
                done += await asyncio.to_thread(file.write, chunk)
                on_progress(done / total if total else 0)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
