"""The web server. Every route is behind the token, unless it is listed as open."""

from __future__ import annotations

import asyncio
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from core.base.errors import RoostError
from core.base.logs import log
from core.config import split_address
from core.config.root import WebSettings
from core.config.validation import config_error
from core.host import Host
from core.runtime.routes import Mount, Routes
from core.store import StoreError
from core.web.auth import TOKEN_FILE, Auth, token_of
from core.web.feed import Feed
from core.web.plugin_routes import PluginRoutes
from core.web.routes import OPEN, WEBHOOKS, json_response, routes_of

MAX_BODY = 32 * 2**20
LOG_RECORDS = 500

SAFETY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self';"
        " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
        " require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class WebServer:
    def __init__(self, host: Host, routes: Routes, auth: Auth | None = None) -> None:
        self._host = host
        self.routes = routes
        self._settings: WebSettings | None = None
        self._runner: web.AppRunner | None = None
        self.auth = auth or Auth(host.clock)
        self.plugin_routes = PluginRoutes(host, self.auth, routes)
        self.log = Feed(LOG_RECORDS)
        """`add` is a sink for `Logs`."""
        self.streams: set[asyncio.Task[Any]] = set()
        self.url: str | None = None
        """None while it is not listening."""

    def build(self) -> web.Application:
        app = web.Application(middlewares=[self._serve], client_max_size=MAX_BODY)
        app[SERVER] = self
        app.add_routes(routes_of(self._host))
        app.on_response_prepare.append(self._add_headers)
        return app

    async def check(self, settings: WebSettings) -> None:
        """Raises ConfigError for a move to an address that cannot be had: it would lock the owner out."""
        host, port = split_address(settings.listen)
        if settings.enabled and self._settings and port != split_address(self._settings.listen)[1]:
            try:
                (await asyncio.get_running_loop().create_server(asyncio.Protocol, host, port)).close()
            except OSError as error:
                raise config_error(["web", "listen"], f"{error.strerror}. Choose another.") from None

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
            self.auth.token = settings.token or token_of(self._host.home)
            self.auth.public_url = settings.public_url
            self._host.secrets.add(self.auth.token)
            await web.TCPSite(self._runner, host, port).start()
        except OSError as error:
            log.warning(f"the web server is off: {error}. Change listen under [web] in config.toml.")
            return
        self.url = local_url(host, self._runner.addresses[0][1])
        log.info("web server listening", url=self.url, dashboard=self.login_link())

    async def stop(self) -> None:
        runner, self._runner, self.url = self._runner, None, None
        self.end_streams()
        if runner:
            await runner.cleanup()

    def login_link(self) -> str:
        """It works once and not for long, so it may be logged. A fragment reaches no proxy's log."""
        return f"{self.auth.public_url or self.url}/#code={self.auth.new_code()}"

    def end_streams(self) -> None:
        """A page that is still logged in connects again by itself."""
        for task in self.streams:
            task.cancel()

    @web.middleware
    async def _serve(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        mount = self.routes.find(request)
        try:
            await self._admit(request, mount)
            if mount is None:
                return await self._answer(request, handler)
        except RoostError as error:
            # A sender tries again after a 503, and a store that is shared may be away for a moment.
            status = 503 if isinstance(error, StoreError) and self._host.store.cluster else 400
            return json_response({"error": self._host.secrets.redact(str(error))}, status)
        except web.HTTPError as error:
            if error.status == 413 and not request.path.startswith("/hooks/"):  # Those have their own limit.
                error.text = f"The dashboard takes at most {MAX_BODY >> 20} MB at once."
            response = json_response({"error": self._host.secrets.redact(error.text or "")}, error.status)
            response.headers.update({k: v for k, v in error.headers.items() if k not in response.headers})
            return response
        return await self._answer(request, mount.handler)

    async def _answer(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """A cluster's server overrides this, to pass a request on to another process."""
        return await handler(request)

    async def _admit(self, request: web.Request, mount: Mount | None) -> None:
        resource = request.match_info.route.resource
        if not mount and resource is not None and resource.canonical == WEBHOOKS:
            return
        if not mount and request.path.startswith("/hooks/"):  # The advice below would ask for the web token.
            raise web.HTTPNotFound(text="A webhook takes a POST to /hooks/NAME, with nothing after the name.")
        is_open = mount.public if mount else resource is not None and resource.canonical in OPEN
        is_open = is_open(request) if callable(is_open) else is_open
        if is_open and (mount or request.method != "POST"):
            return
        has_token = self.auth.has_token(request)
        if not (is_open or has_token or self.auth.has_session(request)):
            advice = (
                f"Send the header `Authorization: Bearer TOKEN`, with [web] token or the one in {TOKEN_FILE}."
            )
            raise web.HTTPUnauthorized(text=advice, headers={"WWW-Authenticate": "Bearer"})
        # Desktop chat clients call an adapter's routes with the token, from origins of their own.
        if self.auth.is_foreign(request) and not (mount and has_token):
            raise web.HTTPForbidden(
                text="A page of another origin sent this. Behind a proxy, set public_url under [web]."
            )

    async def _add_headers(self, request: web.Request, response: web.StreamResponse) -> None:
        if self.routes.find(request) is None:
            caching = "no-cache" if request.path.startswith("/static/") else "no-store"
            for name, value in {**SAFETY_HEADERS, "Cache-Control": caching}.items():
                response.headers.setdefault(name, value)


SERVER = web.AppKey("server", WebServer)


def local_url(host: str, port: int) -> str:
    """Where a program on this machine reaches a server that listens there."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"
