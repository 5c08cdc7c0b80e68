"""The web server. Every route is behind the token, unless it is listed as open."""

from __future__ import annotations

import hmac
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from aiohttp import web
from aiohttp.typedefs import Handler

from core.base.files import read_text, write_atomically
from core.base.logs import log
from core.config import split_address
from core.config.root import WebSettings
from core.web.api import Api

if TYPE_CHECKING:
    from core.app import Bot

TOKEN_FILE = "data/web-token"
OPEN_PATHS = {"/healthz"}
MAX_BODY = 32 * 2**20


@dataclass
class _Mount:
    owner: object
    handler: Handler
    public: bool


class WebServer:
    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._settings: WebSettings | None = None
        self._runner: web.AppRunner | None = None
        self._mounts: dict[tuple[str, str], _Mount] = {}
        self.token = ""
        self.url: str | None = None
        """None while it is not listening."""

    def build(self) -> web.Application:
        app = web.Application(middlewares=[self._admit], client_max_size=MAX_BODY)
        app.add_routes(Api(self._bot).routes())
        return app

    async def apply(self, settings: WebSettings) -> None:
        """Listen as the settings say. A port that is taken is logged, and costs the bot nothing else."""
        if settings == self._settings and (self.url or not settings.enabled):
            return
        await self.stop()
        self._settings = settings
        if not settings.enabled:
            return
        host, port = split_address(settings.listen)
        self._runner = web.AppRunner(self.build(), access_log=None, shutdown_timeout=1)
        await self._runner.setup()
        try:
            self.token = settings.token or token_of(self._bot.home)
            self._bot.secrets.add(self.token)
            await web.TCPSite(self._runner, host, port).start()
        except OSError as error:
            log.warning(f"the web server is off: {error}. Change listen under [web] in config.toml.")
            return
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._runner.addresses[0][1]}"
        log.info("web server listening", url=self.url)

    async def stop(self) -> None:
        runner, self._runner, self.url = self._runner, None, None
        if runner:
            await runner.cleanup()

    def mount(self, owner: object, method: str, path: str, handler: Handler, *, public: bool) -> None:
        """Add a route to the running server. aiohttp's own router is frozen from the start."""
        self._mounts[method.upper(), path] = _Mount(owner, handler, public)

    def unmount(self, owner: object) -> None:
        self._mounts = {route: mount for route, mount in self._mounts.items() if mount.owner is not owner}

    @web.middleware
    async def _admit(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        mount = self._mounts.get((request.method, request.path))
        is_open = mount.public if mount else request.path in OPEN_PATHS
        if not (is_open or self._has_token(request)):
            advice = (
                f"Send the header `Authorization: Bearer TOKEN`, with [web] token or the one in {TOKEN_FILE}."
            )
            return web.json_response({"error": advice}, status=401, headers={"WWW-Authenticate": "Bearer"})
        return await (mount.handler if mount else handler)(request)

    def _has_token(self, request: web.Request) -> bool:
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        matches = hmac.compare_digest(given.strip().encode(errors="replace"), self.token.encode())
        return matches and scheme.lower() == "bearer"


def token_of(home: Path) -> str:
    """The home's own token, made on first use."""
    path = home / TOKEN_FILE
    if not (path.is_file() and read_text(path).strip()):
        write_atomically(path, f"{secrets.token_urlsafe(32)}\n".encode())
    return read_text(path).strip()
