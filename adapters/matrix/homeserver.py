"""Requests to the homeserver, whose failures come out as the host's own errors."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from adapters.matrix.settings import MatrixSettings
from core.adapter import (
    AdapterHost,
    ApiError,
    Json,
    JsonApi,
    RateLimitedError,
    RefusedError,
    SetupError,
    UnavailableError,
    Upload,
    url_path,
)

DEVICE_ID = "ROOST"
"""One device for every login: transaction ids are remembered by device, and devices do not pile up."""


class ProxyError(UnavailableError):
    """Something before the homeserver has refused a request, such as a content filter."""


def v3(*parts: str) -> str:
    return url_path("_matrix", "client", "v3", *parts)


class Homeserver(JsonApi):
    platform = "The homeserver"
    token: str

    def __init__(self, settings: MatrixSettings, host: AdapterHost) -> None:
        super().__init__(settings.homeserver, settings.proxy, settings.access_token)
        self.device_id = ""
        self._settings = settings
        self._host = host
        self._is_connected = False

    @asynccontextmanager
    async def connect(self, device_id: str = DEVICE_ID) -> AsyncIterator[str]:
        """Log in, and give the bot's user id."""
        async with self:
            self._is_connected = True
            try:
                session = await self._log_in(device_id)
                self.device_id = session.get("device_id") or ""
                yield str(session["user_id"])
            finally:
                self._is_connected = False

    async def request(
        self,
        method: str,
        path: str,
        content: Json | None = None,
        *,
        query: dict[str, str] | None = None,
        timeout: float = 30,
    ) -> Json:
        if not self._is_connected:
            raise UnavailableError("The homeserver is not connected.")
        try:
            return await self.call(method, path, content, params=query, timeout=timeout)
        except ProxyError as error:
            # It may be one message's content that is refused. Anything else counts as an outage.
            raise (RefusedError if method == "PUT" else UnavailableError)(str(error)) from None
        except TimeoutError:  # A repeat does no harm here, so the host need not limit them.
            raise UnavailableError(f"{self.url} has not answered in time.") from None

    async def upload(self, file: Upload) -> str:
        """Gives its mxc:// address."""
        params = {"filename": file.name}
        try:
            answer = await self.call("POST", "/_matrix/media/v3/upload", file, params=params, timeout=100)
        except TimeoutError:  # As an outage, it would be tried again, and block its chat as long each time.
            raise RefusedError(f"The homeserver did not take {file.name} in time.") from None
        return str(answer["content_uri"])

    def error_of(self, status: int, answer: Json, headers: Mapping[str, str]) -> Exception | None:
        code = answer.get("errcode")
        if status == 429 and (milliseconds := answer.get("retry_after_ms")):
            return RateLimitedError(milliseconds / 1000)
        if status < 300 or status == 429:
            return super().error_of(status, answer, headers)
        if code == "M_UNKNOWN_TOKEN" and self._settings.access_token:
            return SetupError("The homeserver does not know access_token. Get a new one, and set it.")
        if code == "M_UNKNOWN_TOKEN":
            self.token = ""
            return UnavailableError("The homeserver has ended the session. Roost logs in again.")
        if status == 413 or (code and status < 500):
            return ApiError(self.platform, code or "M_TOO_LARGE", answer.get("error", f"HTTP {status}"))
        if status in (400, 403):
            return ProxyError(
                f"{self.url} answered HTTP {status}. Check homeserver, and any proxy before it."
            )
        return UnavailableError(
            f"{self.url} answered HTTP {status}. "
            "If that lasts, check that homeserver is the address of its client API."
        )

    async def _log_in(self, device_id: str) -> Json:
        try:
            if self.token:
                return await self.request("GET", v3("account", "whoami"))
            login = {
                "type": "m.login.password",
                "identifier": {"type": "m.id.user", "user": self._settings.user},
                "password": self._settings.password,
                "device_id": device_id,
                "initial_device_display_name": "Roost",
            }
            session = await self.request("POST", v3("login"), login)
        except ApiError as error:
            keys = "access_token" if self.token else "user and password"
            raise SetupError(f"The login failed. {error} Check {keys}.") from None
        self.token = session["access_token"]
        self._host.add_secret(self.token)
        return session
