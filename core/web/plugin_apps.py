"""Serving a plugin's route. Each is an ASGI application of its own, so it comes and goes with its plugin."""

from __future__ import annotations

import asyncio
from pathlib import Path

from aiohttp import web

from core.base.logs import log
from core.base.owner import current_owner
from core.plugin.marks import RouteMark
from core.runtime.guard import Guard
from core.runtime.scope import Handler
from core.runtime.tasks import Tasks
from core.web.asgi import HttpExchange, SocketExchange, scope_of


async def serve(
    request: web.Request, body: bytes, handler: Handler, folder: Path, guard: Guard, tasks: Tasks
) -> web.StreamResponse:
    """In a task of the plugin's, so that a stream or a socket ends when the plugin is reloaded."""
    scope = scope_of(request)
    exchange = SocketExchange(request) if scope["type"] == "websocket" else HttpExchange(request, body)

    async def run() -> bool:
        try:
            assert isinstance(handler.mark, RouteMark)
            if not handler.item:
                from core.formats.kira.routes import application_of

                handler.item = application_of(handler, handler.mark, folder, guard)
            await handler.item(scope, exchange.receive, exchange.send)
        except ConnectionError:
            return False  # The client has gone.
        except Exception as error:
            log.error(f"{handler.name} failed", at=handler.scope.locate(error), exc_info=error)
            return False
        return True

    context = tasks.context.copy()
    context.run(current_owner.set, handler.scope)
    task = asyncio.create_task(run(), context=context)
    try:
        await asyncio.wait([task])
    finally:
        task.cancel()
    return await exchange.finish(failed=task.cancelled() or bool(task.exception()) or not task.result())
