"""Plugins whose source is a git URL. Each is cloned once, into data/sources."""

from __future__ import annotations

import asyncio
import hashlib
import os
import re
from collections.abc import Awaitable, Callable
from pathlib import Path

from core.formats.contract import Build, Format, LoadError, Order
from core.plugin import BasePlugin
from core.workers import run_command
from core.workers.drafts import draft_in


class Fetch(Format):
    """Stands in for the plugin until its source is there."""

    name = "git"

    def __init__(self, fetched: Callable[[], Awaitable[object]]) -> None:
        self._fetched = fetched

    async def build(self, order: Order) -> Build:
        url = order.entry.source or ""
        order.progress(f"cloning {re.sub(r'//[^/]*@', '//', url)}")
        await clone(url, order.source.folder)
        await self._fetched()
        return Build(BasePlugin)


def checkout_of(home: Path, url: str) -> Path:
    name = re.sub(r"[^\w-]", "_", re.split("[/:]", url.rstrip("/"))[-1].removesuffix(".git"))
    return home / "data" / "sources" / hashlib.sha256(url.encode()).hexdigest()[:12] / name


async def clone(url: str, target: Path) -> None:
    """The target appears whole or not at all. Raises LoadError."""
    async with draft_in(target.parent) as draft:
        await run_git("clone", "--depth=1", "--recurse-submodules", "--", url, str(draft))
        await asyncio.to_thread(lambda: target.exists() or draft.rename(target))


async def run_git(*arguments: str, folder: Path | None = None) -> str:
    """With the owner's own variables, which git needs for private repositories. Raises LoadError."""
    try:
        code, output = await run_command(
            ["git", *arguments], {**os.environ, "GIT_TERMINAL_PROMPT": "0"}, folder
        )
    except FileNotFoundError:
        raise LoadError(
            "git is not installed. Install it, or download the plugin's folder yourself."
        ) from None
    if code:
        raise LoadError(f"git {arguments[0]} failed: {output}")
    return output
