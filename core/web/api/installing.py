"""Finding, installing, updating and removing plugins."""

from __future__ import annotations

import asyncio
import re
from dataclasses import asdict
from pathlib import Path

from aiohttp import web
from pydantic import Field

from core.base.errors import RoostError
from core.base.fastjson import Json
from core.host import Host
from core.host.installing import STRANGERS_CODE
from core.loader.fetching import is_address
from core.plugin import PluginInfo
from core.web.api.plugins import id_in, plugin_in, warnings_about
from core.web.reading import Body, body_of, file_name
from core.web.saving import apply_files, dropping_secrets


class Origin(Body):
    source: str
    name: str | None = None


class Search(Body):
    query: str = Field(max_length=200)
    limit: int = Field(50, ge=1)
    refresh: bool = False


async def search(host: Host, request: web.Request) -> Json:
    asked = await body_of(request, Search)
    found = await host.plugins.installer.search(asked.query, refresh=asked.refresh)
    return {
        "listings": [asdict(each) for each in found.listings[: asked.limit]],
        "total": len(found.listings),
        "problems": [host.secrets.mask(each) for each in found.problems],
        "warning": STRANGERS_CODE,
    }


async def install(host: Host, request: web.Request) -> Json:
    if request.content_type == "application/zip":
        file = file_name(request.query.get("file", ""))
        ids = await host.plugins.installer.install(await request.read(), file=file)
    else:
        origin = await body_of(request, Origin)
        ids = await host.plugins.installer.install(_address(origin.source), origin.name)
    await apply_files(host)
    return {"ids": ids, "warnings": warnings_about(host, ids)}


async def update(host: Host, request: web.Request) -> Json:
    plugin = plugin_in(host, request)
    old, old_classes = plugin.info(), await asyncio.to_thread(_plugin_classes, plugin.folder)
    source: str | bytes | None = None
    if request.content_type == "application/zip":
        if not (source := await request.read()):
            raise RoostError("The zip is empty. Choose another.")
    elif address := request.query.get("source"):
        source = _address(address)
    ids = await host.plugins.installer.update(old.plugin_id, source)
    await apply_files(host)
    warnings = warnings_about(host, ids)
    # A plugin with no id of its own takes its folder's, so the installer cannot tell it from another.
    classes = await asyncio.to_thread(_plugin_classes, plugin.folder)
    if source and old_classes and classes and old_classes.isdisjoint(classes):
        warnings.append(
            f"{old.plugin_id} was the class {min(old_classes)}, and is now {min(classes)}."
            " If that is another plugin, roll back."
        )
    elif source and not warnings and _offers(old) and _offers(old).isdisjoint(_offers(plugin.info())):
        warnings.append(
            f"{old.plugin_id} has none of its old tools and commands. If that was another plugin, roll back."
        )
    return {"ids": ids, "warnings": warnings}


async def rollback(host: Host, request: web.Request) -> Json:
    ids = await host.plugins.installer.rollback(id_in(host, request))
    await apply_files(host)
    return {"ids": ids, "warnings": warnings_about(host, ids)}


async def removal(host: Host, request: web.Request) -> Json:
    return asdict(await host.plugins.installer.removal(id_in(host, request)))


async def remove(host: Host, request: web.Request) -> Json:
    plugin_id = id_in(host, request)
    async with dropping_secrets(host):
        await host.plugins.installer.remove(plugin_id, together=request.query.get("together") == "true")
    await apply_files(host)
    return {}


def _address(source: str) -> str:
    if not is_address(source := source.strip()):
        raise RoostError("Expected a git URL or the URL of a zip, such as https://github.com/OWNER/NAME.")
    return source


def _offers(info: PluginInfo) -> set[str]:
    return {*info.tools, *info.commands}


def _plugin_classes(folder: Path | None) -> set[str]:
    """Their names are read from the source, because a plugin that is off is never imported."""
    files = filter(Path.is_file, folder.glob("*.py")) if folder else ()
    code = "\n".join(file.read_text("utf-8", errors="replace") for file in files)
    return set(re.findall(r"(?m)^class (\w+)\([^)]*\bBasePlugin\b", code))
