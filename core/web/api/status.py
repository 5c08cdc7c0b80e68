"""The routes for monitoring."""

from __future__ import annotations

import asyncio

from aiohttp import web

from core.base.fastjson import Json
from core.config.reading import read_env_file
from core.host import Host
from core.plugin import PluginInfo
from core.web.masking import masked, without_env_secrets
from core.web.metrics import exposition
from core.web.routes import json_response


async def health(host: Host, _: web.Request) -> web.Response:
    """Open to anyone, so it gives no reasons. An outage of a platform or a model is not ill health."""
    failing = host.store.problem is not None
    return json_response({"status": "failing" if failing else "ok"}, 503 if failing else 200)


async def metrics(host: Host, _: web.Request) -> web.Response:
    headers = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
    return web.Response(body=exposition(host).encode(), headers=headers)


async def plugins(host: Host, _: web.Request) -> list[PluginInfo]:
    return host.plugins.infos()


async def config(host: Host, _: web.Request) -> Json:
    shown = host.config.model_dump(mode="json")
    # These take what they do not set from elsewhere, so their own defaults would mislead.
    given = host.config.model_dump(mode="json", exclude_unset=True, include={"chats", "providers"})
    return without_env_secrets(masked(host, shown | given), await asyncio.to_thread(read_env_file, host.home))
