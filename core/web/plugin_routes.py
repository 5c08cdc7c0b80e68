"""Keeps the routes of the running plugins mounted. FastAPI is imported when the first is asked for."""

from __future__ import annotations

import asyncio
import re
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import quote

from aiohttp import web

from core.base.awaiting import awaited
from core.base.fastjson import Json
from core.host import Host
from core.plugin.marks import RouteMark, WidgetMark
from core.runtime.guard import PluginError
from core.runtime.routes import Routes
from core.runtime.scope import Handler
from core.web.auth import Auth
from core.web.routes import json_response

BRIDGE = Path(__file__).with_name("plugin-bridge.js")
KIRA_COOKIE = "kira_token"


class PluginRoutes:
    def __init__(self, host: Host, auth: Auth, routes: Routes) -> None:
        self._host = host
        self._auth = auth
        self._routes = routes

    def sync(self) -> None:
        routes, handlers = self._routes, self._host.plugins.registry.live.routes
        routes.unmount(self)
        for plugin_id in {handler.scope.plugin_id for handler in handlers}:
            for kind in ("api", "page", "static", "ws"):
                routes.mount(self, "*", f"/{kind}/plugin/{plugin_id}/*", self._serve, public=self._is_open)
            widgets = partial(self._widgets, plugin_id)
            routes.mount(self, "GET", f"/api/plugin/{plugin_id}/_widgets", widgets, public=False)
        if handlers:
            routes.mount(self, "*", "/api/plug/*", self._serve, public=False)
            routes.mount(self, "GET", f"/{BRIDGE.name}", _bridge, public=True)

    def pages(self, plugin_id: str) -> list[Json]:
        """A plugin's own pages, which the dashboard links to."""
        marks = (h.mark for h in self._host.plugins.registry.live.routes if h.scope.plugin_id == plugin_id)
        pages = [mark for mark in marks if isinstance(mark, RouteMark) and mark.kind == "page"]
        return [
            {
                "title": self._translated(page.menu.label)
                if page.menu
                else page.path.strip("/") or plugin_id,
                "path": quote(page.address(plugin_id)),
            }
            for page in sorted(pages, key=lambda page: page.menu.order if page.menu else 100)
        ]

    def _translated(self, label: str | dict[str, str]) -> str:
        if isinstance(label, dict):
            return label.get(self._host.config.bot.language) or next(iter(label.values()), "")
        return str(label)

    def _find(self, request: web.Request) -> Handler | None:
        """The first that takes the path and the method, or else one that will refuse the method."""
        fitting = [
            (request.method not in mark.options.get("methods", [request.method]), handler)
            for handler in self._host.plugins.registry.live.routes
            if isinstance(mark := handler.mark, RouteMark)
            and re.fullmatch(_pattern(mark, handler.scope.plugin_id), request.path, re.S)
        ]
        # A page takes all below it, so the deepest one is meant.
        fitting.sort(key=lambda pair: (pair[0], -_depth(pair[1])))
        return fitting[0][1] if fitting else None

    def _is_open(self, request: web.Request) -> bool:
        auth, cookie = self._auth, request.cookies.get(KIRA_COOKIE)
        if cookie and not auth.is_foreign(request) and auth.is_token(request, cookie):
            return True
        return not _needs_token(self._find(request))

    async def _serve(self, request: web.Request) -> web.StreamResponse:
        host, admitted_for = self._host, self._find(request)
        try:
            if not (admitted_for and admitted_for.item):  # Else it has its application already.
                await asyncio.to_thread(import_module, "core.formats.kira.routes")
        except ImportError as error:
            advice = "Add fastapi to the plugin's requirements.txt."
            return json_response({"error": f"{error}. {advice}"}, 503)
        body = await request.read()
        while (handler := self._find(request)) and not handler.scope.is_open:
            await handler.scope.replaced.wait()
        if handler is None or (_needs_token(handler) and not _needs_token(admitted_for)):
            return json_response({"error": "The plugin has no such route."}, 404)
        from core.web.plugin_apps import serve

        return await serve(request, body, handler, handler.scope.folder, host.plugins.guard, host.tasks)

    async def _widgets(self, plugin_id: str, _: web.Request) -> web.Response:
        found = [
            {"label": self._translated(mark.label), "order": mark.order, "text": await self._text_of(handler)}
            for handler in self._host.plugins.registry.live.routes
            if isinstance(mark := handler.mark, WidgetMark)
            and handler.scope.plugin_id == plugin_id
            and handler.scope.is_open
        ]
        return json_response(found)

    async def _text_of(self, handler: Handler) -> str | None:
        async def run() -> Any:
            return await awaited(handler.function())

        try:
            return str(
                await self._host.tasks.spawn(self._host.plugins.guard.run(replace(handler, function=run)))
            )
        except PluginError:
            return None


async def _bridge(_: web.Request) -> web.FileResponse:
    return web.FileResponse(BRIDGE, headers={"Content-Type": "text/javascript; charset=utf-8"})


def _needs_token(handler: Handler | None) -> bool:
    return not (handler and isinstance(handler.mark, RouteMark)) or handler.mark.auth


def _is_prefix(mark: object) -> bool:
    return isinstance(mark, RouteMark) and mark.kind in ("page", "static")


def _depth(handler: Handler) -> int:
    return len(handler.mark.path) if isinstance(handler.mark, RouteMark) and _is_prefix(handler.mark) else 0


def _pattern(mark: RouteMark, plugin_id: str) -> str:
    """As Starlette reads a path, but without importing it for a request that is not yet admitted."""
    parts = re.split(r"(\{[^}]*\})", mark.address(plugin_id))
    pattern = "".join(
        ".*" if part.endswith(":path}") else "[^/]+" if part.startswith("{") else re.escape(part)
        for part in parts
    )
    return f"{pattern}(/.*)?" if _is_prefix(mark) else f"{pattern}/?"
