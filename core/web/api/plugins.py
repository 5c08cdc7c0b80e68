"""Looking at plugins, and changing which of them run."""

from __future__ import annotations

import asyncio
from dataclasses import asdict
from pathlib import Path

from aiohttp import web
from pydantic import Field

from core.base.errors import RoostError
from core.base.fastjson import Json
from core.host import Host
from core.host.installing import STRANGERS_CODE
from core.host.plugins import Installed
from core.loader.fetching import is_address
from core.plugin import PluginInfo
from core.plugin.marks import HookMark
from core.runtime.scope import Handler
from core.web.markdown import LONGEST, Tree, tree_of
from core.web.outcomes import plugin_warnings
from core.web.reading import Body, body_of, file_name
from core.web.saving import apply_files, dropping_secrets
from core.web.server import SERVER


class Origin(Body):
    source: str
    name: str | None = None


class Search(Body):
    query: str = Field(max_length=200)
    limit: int = Field(50, ge=1)
    refresh: bool = False


async def show(host: Host, request: web.Request) -> Json:
    plugin = _installed(host, request)
    info, folder = plugin.info(), plugin.folder
    return asdict(info) | {
        "enabled": plugin.is_enabled,
        "can_roll_back": await _can_roll_back(host, info),
        "schema": plugin.settings_schema(request.query.get("language", host.config.bot.language)),
        "pages": request.app[SERVER].plugin_routes.pages(info.plugin_id),
        "readme": await asyncio.to_thread(_readme, folder) if folder else None,
    }


async def hooks(host: Host, _: web.Request) -> Json:
    return {
        hook: list(map(_handler, handlers)) for hook, handlers in host.plugins.registry.live.hooks.items()
    }


async def clashes(host: Host, _: web.Request) -> list[Json]:
    return host.plugins.clashes()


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
    return {"ids": ids, "warnings": _warnings(host, ids)}


async def update(host: Host, request: web.Request) -> Json:
    plugin = _installed(host, request)
    old = plugin.info()
    source: str | bytes | None = None
    if request.content_type == "application/zip":
        if not (source := await request.read()):
            raise RoostError("The zip is empty. Choose another.")
    elif address := request.query.get("source"):
        source = _address(address)
    ids = await host.plugins.installer.update(old.plugin_id, source)
    await apply_files(host)
    warnings = _warnings(host, ids)
    # A plugin with no id of its own takes its folder's, so the installer cannot tell it from another.
    if source and not warnings and _offers(old) and _offers(old).isdisjoint(_offers(plugin.info())):
        warnings.append(
            f"{old.plugin_id} has none of its old tools and commands. If that was another plugin, roll back."
        )
    return {"ids": ids, "warnings": warnings}


async def rollback(host: Host, request: web.Request) -> Json:
    ids = await host.plugins.installer.rollback(_id_in(host, request))
    await apply_files(host)
    return {"ids": ids, "warnings": _warnings(host, ids)}


async def removal(host: Host, request: web.Request) -> Json:
    return asdict(await host.plugins.installer.removal(_id_in(host, request)))


async def remove(host: Host, request: web.Request) -> Json:
    plugin_id = _id_in(host, request)
    async with dropping_secrets(host):
        await host.plugins.installer.remove(plugin_id, together=request.query.get("together") == "true")
    await apply_files(host)
    return {}


async def enable(host: Host, request: web.Request, enabled: bool = True) -> Json:
    await host.plugins.installer.set_enabled(_id_in(host, request), enabled)
    await apply_files(host)
    return {}


async def disable(host: Host, request: web.Request) -> Json:
    return await enable(host, request, enabled=False)


async def reload(host: Host, request: web.Request) -> Json:
    _installed(host, request).reload()
    await apply_files(host)
    return {"warnings": _warnings(host, [request.match_info["id"]])}


def _address(source: str) -> str:
    if not is_address(source := source.strip()):
        raise RoostError("Expected a git URL or the URL of a zip, such as https://github.com/OWNER/NAME.")
    return source


def _warnings(host: Host, ids: list[str]) -> list[str]:
    return plugin_warnings(host, (info for info in host.plugins.infos() if info.plugin_id in ids))


def _installed(host: Host, request: web.Request) -> Installed:
    if (plugin := host.plugins.installed.get(request.match_info["id"])) is None:
        raise web.HTTPNotFound(text=f'There is no plugin "{request.match_info["id"]}".')
    return plugin


def _id_in(host: Host, request: web.Request) -> str:
    return _installed(host, request).info().plugin_id


def _offers(info: PluginInfo) -> set[str]:
    return {*info.tools, *info.commands}


async def _can_roll_back(host: Host, info: PluginInfo) -> bool:
    try:
        return not info.bundled and await host.plugins.installer.can_roll_back(info.plugin_id)
    except RoostError:  # The page must open while config.toml is at fault.
        return False


def _handler(handler: Handler) -> Json:
    assert isinstance(handler.mark, HookMark)
    return {
        "plugin": handler.scope.plugin_id,
        "name": handler.name,
        "priority": int(handler.mark.priority),
        "seconds": handler.seconds,
    }


def _readme(folder: Path) -> Tree | None:
    for path in folder.glob("[Rr][Ee][Aa][Dd][Mm][Ee].md"):
        if path.is_file() and not path.is_symlink():
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                return tree_of(file.read(LONGEST))
    return None
