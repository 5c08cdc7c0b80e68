"""What the APIs that are spoken over HTTP share: the connection, the deadline, and reading an answer."""

import asyncio
import re
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import TypeVar

import aiohttp
from aiohttp.abc import AbstractStreamWriter
from yarl import URL

from core.base import fastjson
from core.base.deadlines import Deadlines
from core.base.errors import RoostError, describe
from core.base.fastjson import Json
from core.base.net import proxy_for
from core.config import ProviderSettings
from core.config.validation import config_error
from core.llm import LLMResponse, ProviderAPIError
from core.provider.adaptive import AdaptiveChat
from core.provider.answer import Answer, ReportedError
from core.provider.api import Call, ChatCall, ModelAPI
from core.provider.failures import SilenceError, UnreachableError, failure
from core.provider.messages import has_images
from core.provider.quirks import Limitations, Quirk
from core.provider.reading import MAX_BODY_BYTES, raise_reported, read_answer, read_body

T = TypeVar("T")

CONNECT_TIMEOUT = 10
UNSTREAMED_TIMEOUTS = 3
"""A picture or a transcript shows no progress while it is made, so it gets this many timeouts."""

MALFORMED = (ValueError, LookupError, TypeError, AttributeError)
"""What reading JSON of an unexpected shape raises."""


class HttpAPI(ModelAPI):
    default_url = ""

    def __init__(self, name: str, settings: ProviderSettings, home: Path) -> None:
        super().__init__(name, settings, home)
        self._session: aiohttp.ClientSession | None = None
        self._limitations: dict[str, Limitations] = {}
        self.point_at(settings.base_url or self.default_url)

    def point_at(self, base_url: str) -> None:
        """Send requests to this address from now on. Raises ConfigError."""
        try:
            base = URL(base_url.strip())
        except ValueError:
            base = URL()
        if base.scheme not in ("http", "https") or not base.host:
            problem = 'expected an address such as "https://api.example.com/v1".'
            raise config_error(["providers", self.name, "base_url"], problem)
        try:
            proxy = proxy_for(str(base), self.settings.proxy)
        except RoostError as error:
            raise config_error(["providers", self.name, "proxy"], str(error)) from None
        self._proxy = URL(proxy) if proxy else None
        self._base = base
        self._urls: dict[str, URL] = {}
        self._deadlines = Deadlines()

    @abstractmethod
    def prefix(self, path: str) -> str:
        """The path that the API's routes follow, from the path that the owner typed."""

    @abstractmethod
    def key_headers(self, key: str) -> dict[str, str]: ...

    @abstractmethod
    async def complete(self, call: ChatCall, messages: Iterable[Json], quirks: set[Quirk]) -> Answer:
        """Ask for the answer to `messages`, whose pictures have become `image_url` parts."""

    def quirk_in(self, error: ProviderAPIError, known: set[Quirk]) -> Quirk | None:
        """A new one that this refusal reveals, of those that `complete` adapts to."""
        return None

    def evident_limitations(self, model: str) -> Limitations:
        """Those that need no refusal to be known."""
        return Limitations()

    def limitations_of(self, model: str) -> Limitations:
        if (known := self._limitations.get(model)) is None:
            known = self._limitations[model] = self.evident_limitations(model)
        return known

    def messages_of(self, call: ChatCall) -> Iterable[Json]:
        return call.request.message_dicts()

    async def chat(self, call: ChatCall) -> LLMResponse:
        known, messages = self.limitations_of(call.model), self.messages_of(call)
        request = AdaptiveChat(self, call, messages, known)
        if type(messages) is list and has_images(messages):
            await request.load_pictures()
        response = await request.send()
        if known.quirks and Quirk.NO_IMAGES in known.quirks:
            self.blind_models.add(call.model)
        return response

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def url(self, route: str) -> URL:
        if (url := self._urls.get(route)) is None:
            url = self._urls[route] = self.locate(self._base, route)
        return url

    def locate(self, base: URL, route: str) -> URL:
        path, _, query = route.partition("?")
        prefix = self.prefix(base.path.rstrip("/"))
        return base.with_path(f"{prefix}/{path}").with_query(base.query).update_query(query)

    async def receive(self, route: str, body: Json, call: ChatCall, answer: Answer) -> None:
        """Post `body`, and fill `answer` from what comes back."""
        url = self.url(route)
        try:
            with self._deadlines.after(self.settings.timeout) as deadline:
                async with await self._post(url, body, call) as response:
                    if response.status != 200:
                        raise await self._refusal(response)
                    await read_answer(response, answer, call.on_text, deadline, self.settings.timeout)
        except ReportedError as error:
            raise self._explain(error, url) from None
        except (aiohttp.ClientError, OSError, *MALFORMED) as error:
            if answer.finish_reason is None:
                raise self._explain(error, url) from None
        if answer.finish_reason is None:
            raise ProviderAPIError("The answer was cut off." if answer.size() else "The answer was empty.")

    async def fetch(
        self, route: str | URL, body: Json | aiohttp.FormData | None, call: Call
    ) -> tuple[bytes, str]:
        """Post `body`, or get for None, and return what comes back with its media type."""
        url = route if isinstance(route, URL) else self.url(route)
        try:
            async with asyncio.timeout(self.settings.timeout * UNSTREAMED_TIMEOUTS):
                async with await self._post(url, body, call) as response:
                    if response.status not in (200, 201, 202):  # A job may be merely accepted.
                        raise await self._refusal(response)
                    if len(data := await read_body(response, MAX_BODY_BYTES)) >= MAX_BODY_BYTES:
                        raise ProviderAPIError("The answer is too large.", "refused")
                    return data, response.content_type
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise self._explain(error, url) from None

    async def fetch_json(
        self, route: str, body: Json | aiohttp.FormData | None, call: Call, read: Callable[[Json], T]
    ) -> T:
        data, _ = await self.fetch(route, body, call)
        try:
            document = fastjson.loads(data)
            raise_reported(document)
            return read(document)
        except (ReportedError, *MALFORMED) as error:
            raise self._explain(error, self.url(route)) from None

    async def over_websocket(
        self, url: URL, call: Call, exchange: Callable[[aiohttp.ClientWebSocketResponse], Awaitable[T]]
    ) -> T:
        headers = self.key_headers(call.key) | call.settings.headers
        try:
            async with (
                asyncio.timeout(self.settings.timeout * UNSTREAMED_TIMEOUTS),
                aiohttp.ClientSession(middlewares=[_refuse_redirects]) as http,
                http.ws_connect(url, headers=headers, proxy=self._proxy) as socket,
            ):
                return await exchange(socket)
        except (aiohttp.ClientError, OSError, ReportedError, *MALFORMED) as error:
            raise self._explain(error, url) from None

    def _explain(self, error: Exception, url: URL) -> ProviderAPIError:
        table, url = f"[providers.{self.name}]", url.with_user(None)
        if isinstance(error, ReportedError):
            return failure(200, error.args[0], {}, self.name, str(url))
        if isinstance(error, aiohttp.WSServerHandshakeError):
            return failure(error.status, error.message, {}, self.name, str(url))
        if isinstance(error, aiohttp.ClientResponseError):  # Its own text would show the request's headers.
            kind = UnreachableError if isinstance(error, aiohttp.ClientHttpProxyError) else ProviderAPIError
            return kind(f"The request to {url} failed: {error.status} {error.message}.")
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            reason = getattr(error.certificate_error, "verify_message", error.certificate_error)
            return UnreachableError(
                f"The certificate of {error.host} is not trusted ({reason}). For a server of your own, "
                "start Roost with the path of its authority's certificate in the variable SSL_CERT_FILE."
            )
        if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            advice = f"Check that the server is up, and base_url and proxy under {table}."
            return UnreachableError(f"Cannot reach {url}: {error}. {advice}")
        if isinstance(error, TimeoutError):
            return SilenceError(f"It went silent. If the model is just slow, raise timeout under {table}.")
        if isinstance(error, aiohttp.ClientError | OSError):
            return ProviderAPIError(f"The connection broke: {describe(error)}")
        advice = f"Check base_url and type under {table}."
        return ProviderAPIError(f"Cannot read the answer from {url} ({describe(error)}). {advice}")

    def _http(self) -> aiohttp.ClientSession:
        if self._session is None:
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0),
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_TIMEOUT),
            )
        return self._session

    async def _post(
        self, url: URL, body: Json | aiohttp.FormData | None, call: Call
    ) -> aiohttp.ClientResponse:
        try:
            return await self._request(url, body, call)
        except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, ConnectionResetError) as error:
            if isinstance(error, aiohttp.ClientConnectorError):
                raise
        # The server had closed a kept connection, as llama.cpp does after each stream. That is no outage.
        return await self._request(url, body, call)

    def _request(
        self, url: URL, body: Json | aiohttp.FormData | None, call: Call
    ) -> Awaitable[aiohttp.ClientResponse]:
        return self._http().request(
            "GET" if body is None else "POST",
            url,
            data=_JsonBody(body) if isinstance(body, dict) else body,
            headers=self.key_headers(call.key) | call.settings.headers,
            proxy=self._proxy,
            allow_redirects=False,  # A redirect would take the key along.
        )

    async def _refusal(self, response: aiohttp.ClientResponse) -> ProviderAPIError:
        data = await read_body(response, 2**16)
        try:
            body = fastjson.loads(data)
        except ValueError:
            body = re.sub(r"<[^<>]*>", " ", data.decode(errors="replace"))
        return failure(response.status, body, response.headers, self.name, str(response.url))


class _JsonBody(aiohttp.Payload):
    """Frees its bytes once they are sent. aiohttp's own would keep them for as long as the model takes."""

    _autoclose = True

    def __init__(self, body: Json) -> None:
        super().__init__(fastjson.dumps(body), content_type="application/json")
        self._size = len(self._value)

    def decode(self, encoding: str = "utf-8", errors: str = "strict") -> str:
        return str(self._value, encoding, errors)

    async def write(self, writer: AbstractStreamWriter) -> None:
        data, self._value = self._value, b""
        await writer.write(data)


async def _refuse_redirects(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """`ws_connect` would follow one, and take the key along."""
    response = await send(request)
    if 300 <= response.status < 400:
        response.close()
        raise ProviderAPIError("The address has moved. Change this provider's base_url.", "refused")
    return response
