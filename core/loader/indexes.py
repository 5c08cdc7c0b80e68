"""The indexes that list plugins. One is fetched only when the owner searches or installs by name."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from core.base.errors import RoostError
from core.base.files import write_atomically
from core.base.net import download
from core.base.text import digest
from core.config import load_config
from core.formats.git import split_ref
from core.host.installing import Found, Listing
from core.loader.discovery import PLUGINS_FOLDER
from core.loader.listings import matching, named, parse_index
from core.loader.staging import origin_of

PUBLIC = {
    "astrbot": "https://api.soulter.top/astrbot/plugins",
    "kiraai": "https://plugins.kira-ai.top/api/plugins/all",
}
CACHE_FOLDER = "data/cache/.indexes"
FRESH_SECONDS = 24 * 3600
LARGEST = 20 * 2**20


async def search(home: Path, query: str, *, refresh: bool) -> Found:
    found = _joined(await _read_each(home, refresh))
    listings = await asyncio.to_thread(matching, found.listings, query)
    here = await asyncio.to_thread(_installed_repositories, home)
    listings = [replace(each, installed=_repository(each.source) in here) for each in listings]
    return Found(listings, found.problems)


async def look_up(home: Path, name: str) -> Found:
    """Raises RoostError."""
    found = _joined(indexes := await _read_each(home, refresh=False))
    for index, own in indexes.items():
        if index not in PUBLIC and not own.listings:  # A stranger's plugin may have the name of one in it.
            raise RoostError(f"{own.problems[0]} Try again, or install the plugin by its URL.")
    try:
        return Found([await asyncio.to_thread(named, found.listings, name)], found.problems)
    except RoostError as error:
        raise RoostError(" ".join([str(error), *found.problems])) from None


def _installed_repositories(home: Path) -> set[str]:
    return {_repository(origin_of(path).source or "") for path in (home / PLUGINS_FOLDER).glob("[!.]*")}


def _repository(source: str) -> str:
    return split_ref(source)[0].rstrip("/").removesuffix(".git").casefold()


def _joined(indexes: dict[str, Found]) -> Found:
    return Found(
        [listing for each in indexes.values() for listing in each.listings],
        [problem for each in indexes.values() for problem in each.problems],
    )


async def _read_each(home: Path, refresh: bool) -> dict[str, Found]:
    config = await asyncio.to_thread(load_config, home)
    if not (urls := {index: url for index, url in (PUBLIC | config.indexes).items() if url}):
        raise RoostError("Every plugin index is switched off. Name one under [indexes] in config.toml.")
    reading = (_read(home, index, url, config.media.proxy, refresh) for index, url in urls.items())
    return dict(zip(urls, await asyncio.gather(*reading), strict=True))


async def _read(home: Path, index: str, url: str, proxy: str | None, refresh: bool) -> Found:
    path = home / CACHE_FOLDER / f"{digest(url)}.json"
    kept, fetched_at = await asyncio.to_thread(_cached, path, index, url)
    if kept and not refresh and 0 <= time.time() - fetched_at < FRESH_SECONDS:
        return Found(kept, [])
    try:
        host = urlsplit(url).hostname or ""  # The owner has named it, so it may be a private one.
        data = (await download(url, max_bytes=LARGEST, trusted_hosts=[host], proxy=proxy)).data
        listings = await asyncio.to_thread(parse_index, data, index, url)
    except RoostError as error:
        day = time.strftime("%Y-%m-%d", time.localtime(fetched_at))
        outcome = f"so its copy of {day} is used" if kept else "so its plugins are missing"
        return Found(kept, [f"The index {index} cannot be fetched, {outcome}. {error}"])
    with suppress(OSError):  # It is then fetched again next time.
        await asyncio.to_thread(write_atomically, path, data)
    return Found(listings, [])


def _cached(path: Path, index: str, url: str) -> tuple[list[Listing], float]:
    try:
        return parse_index(path.read_bytes(), index, url), path.stat().st_mtime
    except (OSError, RoostError):
        return [], 0
