"""Plugins whose source is a git URL. Each is cloned once, into data/sources."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from core.base.text import digest
from core.formats.contract import Build, BuildRequest, Format, LoadError
from core.plugin import BasePlugin
from core.workers import run_command
from core.workers.drafts import draft_in


class Fetch(Format):
    """Stands in for the plugin until its source is there."""

    name = "git"

    def __init__(self, fetched: Callable[[], Awaitable[object]]) -> None:
        self._fetched = fetched

    async def build(self, request: BuildRequest) -> Build:
        url = request.entry.source or ""
        request.progress(f"cloning {re.sub(r'//[^/]*@', '//', url)}")
        await clone(url, request.folder)
        await self._fetched()
        return Build(BasePlugin)


def checkout_of(home: Path, url: str) -> Path:
    last = re.split("[/:]", split_ref(url)[0].rstrip("/"))[-1]
    name = re.sub(r"[^\w-]", "_", last.removesuffix(".git"))
    return home / "data" / "sources" / digest(url, 12) / name


def split_ref(source: str) -> tuple[str, str | None]:
    """URL@REF as its parts. An @ before the path, or at the start of a part of it, is the URL's own."""
    found = re.fullmatch(r"((?:\w+://[^/]*/|[\w.-]+@[\w.-]+:).*?[^/])@(.+)", source)
    return (found[1], found[2]) if found else (source, None)


async def clone(source: str, target: Path) -> None:
    """The target appears whole or not at all. Raises LoadError."""
    url, ref = split_ref(source)
    async with draft_in(target.parent) as draft:
        if ref is None:
            await run_git("clone", "--depth=1", "--recurse-submodules", "--", url, str(draft))
        else:  # A shallow clone cannot find a commit by its short name.
            await run_git("clone", "--filter=blob:none", "--no-checkout", "--", url, str(draft))
            await run_git("checkout", "--detach", await _commit_of(ref, draft), folder=draft)
            await run_git("submodule", "update", "--init", "--recursive", folder=draft)
        await asyncio.to_thread(lambda: target.exists() or draft.rename(target))


async def _commit_of(ref: str, folder: Path) -> str:
    for name in (ref, f"origin/{ref}"):
        with suppress(LoadError):
            arguments = ("--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}")
            return await run_git("rev-parse", *arguments, folder=folder)
    raise LoadError(f'The repository has no tag, branch or commit "{ref}". Check what follows the @.')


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
        if arguments[0] == "clone" and (reason := re.search(r"(?m)^fatal: (.+?)[.\s]*$", output)):
            output = f"{reason[1]}. Check the address, and that you may read it."
        raise LoadError(f"git {arguments[0]} failed: {output}")
    return output
