"""From a marked method to the FastAPI application that serves it."""

from __future__ import annotations

import asyncio
import inspect
from dataclasses import replace
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.staticfiles import StaticFiles

from core.base.awaiting import awaited
from core.base.errors import RoostError
from core.base.files import read_text
from core.formats.compat.pages import with_script
from core.plugin import PluginPage
from core.plugin.marks import RouteMark
from core.runtime.guard import Guard, PluginError
from core.runtime.scope import Handler

BRIDGE = "/plugin-bridge.js"


def application_of(handler: Handler, mark: RouteMark, folder: Path, guard: Guard) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.add_exception_handler(PluginError, _failed)
    address = mark.address(handler.scope.plugin_id)
    if mark.kind == "ws":
        for path in (address, f"{address}/"):
            app.add_api_websocket_route(path, handler.function)
    elif mark.kind == "api":
        options: dict[str, Any] = {"response_model": None, **mark.options}
        for path in (address, f"{address}/"):
            app.add_api_route(path, _endpoint(handler, guard), **options)
    else:

        async def serve(request: Request) -> Response:
            rest = request.path_params.get("rest")
            if mark.kind == "static":
                files = _files(folder, mark.options["directory"], html=mark.options["html"])
                return await files.get_response(rest or "", request.scope)
            return await _page(await _call(handler, guard), folder, rest, request)

        app.add_route(address, serve)
        app.add_route(f"{address}/{{rest:path}}", serve)
    return app


async def _call(handler: Handler, guard: Guard, /, **arguments: Any) -> Any:
    """Guarded. An HTTPException is the plugin's answer, and not its failure."""

    async def run() -> Any:
        try:
            return await awaited(handler.function(**arguments))
        except HTTPException as refusal:
            return refusal

    if isinstance(result := await guard.run(replace(handler, function=run)), HTTPException):
        raise result
    return result


def _endpoint(handler: Handler, guard: Guard) -> Any:
    async def endpoint(**arguments: Any) -> Any:
        return await _call(handler, guard, **arguments)

    endpoint.__signature__ = inspect.signature(handler.function, eval_str=True)  # type: ignore[attr-defined]
    return endpoint


async def _failed(request: Request, error: Exception) -> Response:
    """Without the reason, because the route may be open to anyone."""
    return JSONResponse({"error": "The plugin failed. The bot's log says why."}, 500)


def _files(folder: Path, name: str, *, html: bool) -> StaticFiles:
    directory = (folder / name).resolve()
    if not (directory.is_relative_to(folder.resolve()) and directory.is_dir()):
        raise RoostError(f'"{name}" is not a folder inside {folder}.')
    return StaticFiles(directory=directory, html=html)


async def _page(page: Any, folder: Path, rest: str | None, request: Request) -> Response:
    if isinstance(page, Response):
        return page
    if not isinstance(page, PluginPage):
        page = PluginPage.from_html(str(page))
    if page.kind == "url":
        return RedirectResponse(page.value)
    if page.kind == "html":
        return _with_bridge(page.value)
    if rest is None:  # Its links are relative to the folder.
        return RedirectResponse(request.scope["raw_path"].decode() + "/")
    response = await _files(folder, page.value, html=True).get_response(rest, request.scope)
    if isinstance(response, FileResponse) and response.media_type == "text/html":
        return _with_bridge(await asyncio.to_thread(read_text, Path(response.path)), response.status_code)
    return response


def _with_bridge(html: str, status: int = 200) -> Response:
    if BRIDGE not in html:
        html = with_script(html, f'<script src="{BRIDGE}"></script>')
    return HTMLResponse(html, status)
