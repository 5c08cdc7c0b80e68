"""A plugin's web routes and pages. Each is a Quart application, which Roost serves behind its login."""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from core.base.awaiting import awaited
from core.base.errors import RoostError
from core.base.files import read_text
from core.formats.compat.pages import with_script
from core.formats.json_files import read_object
from core.host import Host
from core.plugin import PageMenu
from core.plugin.marks import RouteMark
from core.runtime.guard import PluginError
from core.runtime.scope import Handler, Scope

BRIDGE = Path(__file__).with_name("bridge.js")
_PARAMETER = re.compile(r"<(?:(\w+):)?(\w+)>")
_OWN_BRIDGE = re.compile(r"<script[^>]*bridge-sdk\.js[^>]*>\s*</script>")


def route_handler(
    host: Host, scope: Scope, route: str, view: Callable[..., Any], methods: list[str]
) -> Handler:
    async def call(**arguments: Any) -> Any:
        from werkzeug.exceptions import HTTPException

        try:
            return await awaited(view(**arguments))
        except HTTPException as answer:  # As from `abort`.
            return answer

    path = _PARAMETER.sub(lambda found: "{rest:path}" if found[1] == "path" else "{part}", route)
    mark = RouteMark("plug", path, options={"methods": [method.upper() for method in methods]})
    handler = Handler(scope, getattr(view, "__name__", route), call, mark)
    handler.item = _application(host, handler, [f"/api/plug/{route.strip('/')}"], mark.options["methods"])
    return handler


def page_handlers(host: Host, scope: Scope, name: str) -> list[Handler]:
    folders = sorted(index.parent for index in scope.folder.glob("pages/*/index.html"))
    return [_page_handler(host, scope, name, folder) for folder in folders]


def _page_handler(host: Host, scope: Scope, name: str, folder: Path) -> Handler:
    async def serve(file: str | None = None) -> Any:
        import quart

        if file is None:  # Its links are relative to the folder.
            return quart.redirect(f"{address}/index.html")
        if (path := await asyncio.to_thread(_file_in, folder, file)) is None:
            return {"error": "The plugin has no such file."}, 404
        if path.suffix != ".html":
            return await quart.send_file(path, cache_timeout=0)
        locale = "zh-CN" if host.config.bot.language == "zh" else "en-US"
        return await asyncio.to_thread(_with_bridge, path, scope.folder, name, locale)

    mark = RouteMark("page", folder.name, menu=PageMenu(folder.name))
    address, handler = mark.address(scope.plugin_id), Handler(scope, f"the page {folder.name}", serve, mark)
    handler.item = _application(host, handler, [address, f"{address}/<path:file>"], ["GET"])
    return handler


def _file_in(folder: Path, name: str) -> Path | None:
    path = (folder / name).resolve()
    return path if path.is_relative_to(folder.resolve()) and path.is_file() else None


def _with_bridge(page: Path, folder: Path, name: str, locale: str) -> str:
    texts = {}
    for file in folder.glob(".astrbot-plugin/i18n/*.json"):
        with suppress(RoostError):
            texts[file.stem] = read_object(file)
    context = {"pluginName": name, "pageName": page.parent.name, "locale": locale, "i18n": texts}
    given = json.dumps(context).replace("<", "\\u003c")
    script = f"<script>({read_text(BRIDGE).rstrip().rstrip(';')})({given})</script>"
    return with_script(_OWN_BRIDGE.sub("", read_text(page)), script)


def _application(host: Host, handler: Handler, rules: list[str], methods: list[str]) -> Any:
    """For ASGI. Quart is imported at the first request."""
    made: list[Any] = []

    async def view(**arguments: Any) -> Any:
        try:
            result = await host.plugins.guard.run(handler, **arguments)
        except PluginError:
            return {"status": "error", "message": "The plugin failed. The bot's log says why."}, 500
        if hasattr(result, "raw_headers") and hasattr(result, "body"):  # One of Starlette's responses.
            return result.body, result.status_code, dict(result.headers)
        return {} if result is None else result

    async def serve(*exchange: Any) -> None:
        if not made:
            quart: Any = await asyncio.to_thread(import_module, "quart")
            app = quart.Quart(__name__, static_folder=None)
            app.config.update(RESPONSE_TIMEOUT=None, MAX_CONTENT_LENGTH=None)  # Roost's server has a limit.
            for rule in rules:
                app.add_url_rule(rule, "view", view, methods=methods, strict_slashes=False)
            made.append(app)
        await made[0](*exchange)

    return serve
