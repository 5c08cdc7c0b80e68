"""For a platform that is spoken without an SDK: JSON over HTTP, and an outbound WebSocket."""

import asyncio
import io
from collections.abc import AsyncIterator, Collection, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import Any, ClassVar, Self
from urllib.parse import quote, urlsplit

import aiohttp
from yarl import URL

from core.adapter.contract import AdapterHost
from core.adapter.errors import (
    MALFORMED,
    ApiError,
    RateLimitedError,
    RefusedError,
    SetupError,
    UnavailableError,
)
from core.adapter.files import Upload, upload_seconds
from core.adapter.tokens import AccessToken
from core.base import fastjson
from core.base.errors import describe
from core.base.fastjson import Json
from core.base.net import proxy_for

TIMEOUT = 30.0
CONNECT_TIMEOUT = 10.0
CLOSE_TIMEOUT = 1.0
RETRY_AFTER = 5.0
"""Seconds to wait when a platform asks for a pause and does not say how long."""


class JsonApi:
    """One platform's API. A subclass reads its error codes in `code_of`, and lists what they mean."""

    platform: ClassVar[str] = "The platform"
    stale_token: ClassVar[Collection[Any]] = ()
    """The codes for an access token that has expired."""
    setup_errors: ClassVar[Mapping[Any, str]] = {}
    """The codes that only the owner can fix, each with what to do."""
    pauses: ClassVar[Mapping[Any, float]] = {}
    """The codes for too many calls, each with the seconds to wait."""
    outages: ClassVar[Collection[Any]] = ()
    """The codes for a failure that will pass."""
    advice: ClassVar[Mapping[Any, str]] = {}
    """What to add to the reason of a refusal, by its code."""

    def __init__(self, url: str, proxy: str | None, token: AccessToken | str = "") -> None:
        self.url = url
        self.token = token
        self._proxy = proxy
        self._http: aiohttp.ClientSession | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def hosts(self) -> list[str]:
        """The `trusted_hosts` of a download, since the owner may have set `url` to a private address."""
        return [urlsplit(self.url).hostname or ""]

    def authorization(self, token: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {token}"}

    def code_of(self, answer: Json) -> tuple[Any, object]:
        """The platform's error code and its reason. The code is None if the answer has no error."""
        return None, ""

    def error_of(self, status: int, answer: Json, headers: Mapping[str, str]) -> Exception | None:
        """What to raise for this answer. Some platforms send their errors with HTTP 200."""
        code, reason = self.code_of(answer)
        if code is None and status < 300:
            return None
        if code in self.setup_errors:
            return SetupError(self.setup_errors[code])
        if code in self.pauses or status == 429:
            after = headers.get("Retry-After", "")
            usual = self.pauses.get(code, RETRY_AFTER)
            return RateLimitedError(max(int(after), 1) if after.isdecimal() else usual)
        if code in self.stale_token:
            return UnavailableError(f"{self.platform} does not accept the access token that it has given.")
        if code in self.outages:
            return UnavailableError(f"{self.platform} cannot do it just now: {reason} (code {code}).")
        if code is not None and status < 500 and status != 401:
            return ApiError(self.platform, code, reason, self.advice.get(code, ""))
        kind = SetupError if status == 401 else UnavailableError if status >= 500 else RefusedError
        return kind(f"{self.platform} answered HTTP {status}: {fastjson.as_text(answer)[:300]}")

    async def call(
        self,
        method: str,
        path: str,
        body: Json | Upload | None = None,
        *,
        params: Mapping[str, str] | None = None,
        form: Mapping[str, str | Upload] | None = None,
        anonymous: bool = False,
        token_param: str = "",
        timeout: float = TIMEOUT,
    ) -> Json:
        """`path` follows `url`, or is a whole address. An upload adds its own time to `timeout`.

        The token goes in a header, or in the query as `token_param`. An `anonymous` call carries none.
        If an `AccessToken` is refused, a new one is fetched and the call is made once more.
        An answer that is a list comes as {"data": [...]}. Raises as `Adapter.send` does.
        """
        url = self.url + path if path.startswith("/") else path

        async def request(token: str) -> tuple[int, Json, Mapping[str, str]]:
            query = {**(params or {}), token_param: token} if token_param else params
            headers = self.authorization(token) if token and not token_param else {}
            return await self._request(method, url, query, headers, _content(body, form), timeout)

        token = "" if anonymous else self.token
        status, answer, headers = await request(
            value := token if isinstance(token, str) else await token.get()
        )
        if isinstance(token, AccessToken) and (status == 401 or self.code_of(answer)[0] in self.stale_token):
            token.expire(value)
            status, answer, headers = await request(await token.get())
        if error := self.error_of(status, answer, headers):
            raise error
        return answer

    async def put(self, signed_url: str, data: bytes) -> None:
        """Upload to an address that the platform has signed, and which must therefore stay as it is."""
        with self._reaching():
            async with self._session().put(
                URL(signed_url, encoded=True),
                data=io.BytesIO(data),
                proxy=proxy_for(signed_url, self._proxy),
                timeout=_timeout(TIMEOUT, len(data)),
                raise_for_status=True,
            ):
                pass

    @asynccontextmanager
    async def socket(
        self, url: str, *, headers: Mapping[str, str] | None = None, ping: float | None = None
    ) -> AsyncIterator[aiohttp.ClientWebSocketResponse]:
        """With `ping`, WebSocket's own pings go out at that interval, and an unanswered one ends it."""
        with self._reaching():
            try:
                async with asyncio.timeout(CONNECT_TIMEOUT):
                    socket = await self._session().ws_connect(
                        url,
                        headers=headers,
                        proxy=proxy_for(url, self._proxy),
                        heartbeat=ping,
                        timeout=aiohttp.ClientWSTimeout(ws_close=CLOSE_TIMEOUT),
                    )
            except TimeoutError:
                raise UnavailableError(f"{self.platform} did not open its WebSocket in time.") from None
        async with socket:
            yield socket

    async def close(self) -> None:
        """A later call opens its connections anew."""
        http, self._http = self._http, None
        if http:
            await http.close()

    def _session(self) -> aiohttp.ClientSession:
        self._http = self._http or aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar())
        return self._http

    async def _request(
        self,
        method: str,
        url: str,
        params: Mapping[str, str] | None,
        headers: Mapping[str, str],
        content: aiohttp.Payload | None,
        timeout: float,
    ) -> tuple[int, Json, Mapping[str, str]]:
        with self._reaching():
            async with self._session().request(
                method,
                url,
                params=params,
                data=content,
                headers=headers,
                proxy=proxy_for(url, self._proxy),
                timeout=_timeout(timeout, 0 if content is None else content.size or 0),
                allow_redirects=False,  # A token in a header of the platform's own would go along.
            ) as response:
                text = await response.read()
        try:
            answer = fastjson.loads(text) if text.strip() else {}
        except ValueError:
            if response.status < 300:
                raise UnavailableError(f"{self.platform} answered with no JSON. Check its address.") from None
            answer = text[:300].decode(errors="replace")
        return response.status, answer if isinstance(answer, dict) else {"data": answer}, response.headers

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        """The reason leaves out the address, which may hold a ticket."""
        try:
            yield
        except aiohttp.ClientResponseError as error:
            raise UnavailableError(f"{self.platform} answered HTTP {error.status}.") from None
        except aiohttp.ConnectionTimeoutError:
            raise UnavailableError(f"{self.platform} cannot be reached in time.") from None
        except aiohttp.ClientError as error:
            raise UnavailableError(f"{self.platform} cannot be reached: {describe(error)}") from None


class TokenApi(JsonApi):
    """An API that gives an access token to whoever posts `login` to `token_path`."""

    token: AccessToken
    token_fields: ClassVar[tuple[str, str]] = "access_token", "expires_in"
    """Where the answer has the token, and the seconds that it lasts."""

    def __init__(self, url: str, proxy: str | None, host: AdapterHost, token_path: str, login: Json) -> None:
        super().__init__(url, proxy, AccessToken(self.fetch_token, host))
        self._token_path = token_path
        self._login = login

    async def fetch_token(self) -> tuple[str, float]:
        answer = await self.call("POST", self._token_path, self._login, anonymous=True)
        token, seconds = self.token_fields
        try:
            return answer[token], float(answer[seconds])
        except MALFORMED:
            raise UnavailableError(f"{self.platform} gave no access token. Check its address.") from None


def url_path(*parts: str) -> str:
    """Each part is quoted and follows a slash, so that an id cannot add a part or a query."""
    return "".join(f"/{quote(part, safe='')}" for part in parts)


def _content(body: Json | Upload | None, form: Mapping[str, str | Upload] | None) -> aiohttp.Payload | None:
    if form:
        data = aiohttp.FormData(quote_fields=False, default_to_multipart=True)
        for name, field in form.items():
            if isinstance(field, Upload):
                file_name = "".join(filter(str.isprintable, field.name))
                data.add_field(name, io.BytesIO(field.data), filename=file_name, content_type=field.mime)
            else:
                data.add_field(name, field)
        return data()
    if isinstance(body, Upload):
        return aiohttp.BytesIOPayload(io.BytesIO(body.data), content_type=body.mime, disposition=None)
    return None if body is None else aiohttp.JsonPayload(body, dumps=fastjson.as_text)


def _timeout(seconds: float, size: int) -> aiohttp.ClientTimeout:
    return aiohttp.ClientTimeout(seconds + upload_seconds(size), connect=CONNECT_TIMEOUT)
