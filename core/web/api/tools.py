"""Trying a tool."""

from __future__ import annotations

from time import perf_counter
from typing import TYPE_CHECKING, Any

from aiohttp import web
from pydantic import RootModel

from core.base.fastjson import Json
from core.tools.by_hand import ToolsByHand
from core.web.adapter import NAME, dashboard_of
from core.web.files import described
from core.web.reading import body_of

if TYPE_CHECKING:
    from core.app import Bot


async def index(bot: Bot, _: web.Request) -> list[Json]:
    infos = {info.plugin_id: info for info in bot.loader.infos()}
    tools = []
    for name, handler in sorted(bot.registry.live.tools.items()):
        plugin_id = handler.scope.plugin_id
        about: Json = {"plugin": plugin_id, "role": None, "metadata": {}}
        if (info := infos.get(plugin_id)) and info.format == "workbench":
            is_summarizer = "ratio" in handler.item.parameters["properties"]
            about |= {"role": "summarizer" if is_summarizer else "metric", "metadata": info.metadata}
        tools.append({**handler.item.get_schema(), "name": name, **about})
    return tools


async def call(bot: Bot, request: web.Request) -> Json:
    name, arguments = request.match_info["name"], (await body_of(request, RootModel[dict[str, Any]])).root
    if not await bot.registry.find("tools", name):
        raise web.HTTPNotFound(text=f'There is no tool "{name}".')
    await dashboard_of(bot)
    began = perf_counter()
    outcome = await ToolsByHand(bot, "owner", NAME).call(name, arguments)
    ms = round((perf_counter() - began) * 1000, 1)
    keep = bot.pipeline.attachments.keep
    files = [described(await keep(await f.to_bytes(), f.name, f.mime), f.name) for f in outcome.files]
    return {
        "ok": not outcome.is_error,
        "result": outcome.text,
        "sent": outcome.sent,
        "files": files,
        "ms": ms,
    }
