"""The routes that tell how the bot is."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from aiohttp import web

from core.base import fastjson
from core.web.metrics import Exposition

if TYPE_CHECKING:
    from core.app import Bot


def json_response(value: Any, status: int = 200) -> web.Response:
    return web.Response(body=fastjson.dumps(value), status=status, content_type="application/json")


class Api:
    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._exposition = Exposition(bot)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/healthz", self._health),
            web.get("/metrics", self._metrics),
            web.get("/api/plugins", self._plugins),
            web.get("/api/config", self._config),
        ]

    async def _health(self, _: web.Request) -> web.Response:
        """Open to anyone, so it gives no reasons. An outage of a platform or a model is not ill health."""
        failing = self._bot.store.database.problem is not None
        return json_response({"status": "failing" if failing else "ok"}, 503 if failing else 200)

    async def _metrics(self, _: web.Request) -> web.Response:
        headers = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
        return web.Response(body=self._exposition.text().encode(), headers=headers)

    async def _plugins(self, _: web.Request) -> web.Response:
        return json_response([asdict(info) for info in self._bot.loader.infos()])

    async def _config(self, _: web.Request) -> web.Response:
        config = self._bot.config
        shown = config.model_dump(mode="json")
        # These take what they do not set from elsewhere, so their own defaults would mislead.
        given = config.model_dump(mode="json", exclude_unset=True, include={"chats", "providers"})
        return json_response(self._bot.secrets.mask(shown | given))
