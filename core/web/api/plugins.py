"""Looking at the installed plugins, switching them on and off, and reloading them."""

from __future__ import annotations

import asyncio
from dataclasses import asdict
from pathlib import Path

from aiohttp import web

from core.base.errors import RoostError
from core.base.fastjson import Json
from core.host import Host
from core.host.plugins import Installed
from core.plugin import PluginInfo
from core.plugin.marks import HookMark
from core.runtime.scope import Handler
from core.web.markdown import LONGEST, Tree, tree_of
from core.web.outcomes import plugin_warnings
from core.web.saving import apply_files
from core.web.server import SERVER


async def show(host: Host, request: web.Request) -> Json:
    plugin = plugin_in(host, request)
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


async def enable(host: Host, request: web.Request, enabled: bool = True) -> Json:
    await host.plugins.installer.set_enabled(id_in(host, request), enabled)
    await apply_files(host)
    return {}


async def disable(host: Host, request: web.Request) -> Json:
    return await enable(host, request, enabled=False)


async def reload(host: Host, request: web.Request) -> Json:
    plugin_in(host, request).reload()
    await apply_files(host)
    return {"warnings": warnings_about(host, [request.match_info["id"]])}


def warnings_about(host: Host, ids: list[str]) -> list[str]:
    return plugin_warnings(host, (info for info in host.plugins.infos() if info.plugin_id in ids))


def plugin_in(host: Host, request: web.Request) -> Installed:
    if (plugin := host.plugins.installed.get(request.match_info["id"])) is None:
        raise web.HTTPNotFound(text=f'There is no plugin "{request.match_info["id"]}".')
    return plugin


def id_in(host: Host, request: web.Request) -> str:
    return plugin_in(host, request).info().plugin_id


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
