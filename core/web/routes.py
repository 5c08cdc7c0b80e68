"""Every route of the bot's own. A module in core/web/api is imported when one of its routes is first used."""

from __future__ import annotations

import asyncio
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from core.base import fastjson
from core.host import Host

STATIC = Path(__file__).with_name("static")

ROUTES = {
    "GET /": "session:page",
    "POST /login": "session:log_in",
    "GET /api/session": "session:show",
    "DELETE /api/session": "session:log_out",
    "POST /api/login-links": "session:new_link",
    "POST /hooks/{name}": "webhooks:receive",
    "GET /healthz": "status:health",
    "GET /metrics": "status:metrics",
    "GET /api/config": "status:config",
    "GET /api/plugins": "status:plugins",
    "GET /api/overview": "overview:show",
    "GET /api/first-steps": "first_steps:show",
    "GET /api/activity": "overview:activity",
    "POST /api/claim-codes": "overview:renew_codes",
    "POST /api/set-aside/{id}/retry": "overview:retry",
    "POST /api/chat": "chat:say",
    "POST /api/chat/events": "chat:report",
    "GET /api/chat": "chat:follow",
    "POST /api/media": "media:upload",
    "GET /api/media/{name}": "media:download",
    "POST /api/plugins": "installing:install",
    "GET /api/plugins/{id}": "plugins:show",
    "DELETE /api/plugins/{id}": "installing:remove",
    "POST /api/plugins/{id}/enable": "plugins:enable",
    "POST /api/plugins/{id}/disable": "plugins:disable",
    "POST /api/plugins/{id}/reload": "plugins:reload",
    "POST /api/plugins/{id}/update": "installing:update",
    "POST /api/plugins/{id}/rollback": "installing:rollback",
    "POST /api/plugin-search": "installing:search",
    "GET /api/plugins/{id}/removal": "installing:removal",
    "GET /api/clashes": "plugins:clashes",
    "GET /api/hooks": "plugins:hooks",
    "GET /api/tools": "tools:index",
    "POST /api/tools/{name}": "tools:call",
    "GET /api/chats": "conversations:chats",
    "GET /api/chats/{chat}": "one_chat:show",
    "PUT /api/chats/{chat}/persona": "one_chat:choose_persona",
    "DELETE /api/chats/{chat}/model": "one_chat:forget_model",
    "DELETE /api/chats/{chat}/reminders/{number}": "one_chat:cancel_reminder",
    "DELETE /api/chats/{chat}/facts/{number}": "one_chat:forget_fact",
    "GET /api/turns": "conversations:turns",
    "GET /api/turns/{id}": "conversations:turn",
    "GET /api/messages": "conversations:messages",
    "GET /api/transcript": "conversations:transcript",
    "GET /api/export": "conversations:export",
    "GET /api/settings": "settings:show",
    "PATCH /api/settings": "settings:change",
    "GET /api/adapter-types/{type}": "settings:adapter_type",
    "POST /api/adapters/{name}/check": "settings:check_adapter",
    "POST /api/providers/{name}/check": "settings:check_provider",
    "GET /api/providers/{name}/models": "choices:models",
    "GET /api/choices": "choices:index",
    "GET /api/personas": "personas:index",
    "PUT /api/personas/{name}": "personas:save",
    "DELETE /api/personas/{name}": "personas:remove",
    "GET /api/knowledge": "knowledge:index",
    "POST /api/knowledge": "knowledge:upload",
    "DELETE /api/knowledge": "knowledge:remove",
    "GET /api/backups": "backups:index",
    "POST /api/backups": "backups:make",
    "GET /api/backups/{name}": "backups:download",
    "DELETE /api/backups/{name}": "backups:remove",
    "GET /api/strangers": "strangers:index",
    "POST /api/strangers": "strangers:admit",
    "GET /api/logs": "logs:follow",
}
OPEN = {"/", "/static", "/login", "/healthz"}
"""These need no token. The dashboard's files are the same for every bot, so they reveal nothing."""
WEBHOOKS = "/hooks/{name}"
"""It checks a token of its own."""


def routes_of(host: Host) -> list[web.AbstractRouteDef]:
    parts = ((*route.partition(" "), name) for route, name in ROUTES.items())
    routes = [web.route(method, path, _handler(host, name)) for method, _, path, name in parts]
    return [*routes, web.static("/static", STATIC)]


def json_response(value: Any, status: int = 200) -> web.Response:
    return web.Response(body=fastjson.dumps(value), status=status, content_type="application/json")


def _handler(host: Host, name: str) -> Handler:
    """The function takes the bot and the request, and returns a response or a value to send as JSON."""
    function = None

    async def handle(request: web.Request) -> web.StreamResponse:
        nonlocal function
        function = function or await asyncio.to_thread(resolve_name, f"core.web.api.{name}")
        result = await function(host, request)
        return result if isinstance(result, web.StreamResponse) else json_response(result)

    return handle
