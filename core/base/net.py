"""Outgoing HTTP: which proxy to use, and downloads from addresses that strangers supply."""

import asyncio
import ipaddress
import os
import socket
from collections.abc import Collection
from dataclasses import dataclass

import aiohttp
from aiohttp.abc import ResolveResult
from yarl import URL

from core.base.errors import RoostError, describe

MAX_REDIRECTS = 5


class DownloadError(RoostError):
    pass


def proxy_for(url: str, configured: str | None = None) -> str | None:
    """The proxy to reach `url` through: the configured one ("" is none), else the environment's.

    Ask once and keep the answer; aiohttp's own `trust_env` costs a thread hop on every request.
    """
    if configured is not None:
        return checked_proxy(configured, "proxy") or None
    address = URL(url)
    if is_loopback(address.host or "") or not any(name.lower().endswith("_proxy") for name in os.environ):
        return None
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    scheme = "https" if address.scheme in ("https", "wss") else "http"
    kind = scheme if scheme in proxies else "all"
    if kind not in proxies or proxy_bypass(f"{address.host}:{address.port}"):
        return None
    return checked_proxy(proxies[kind], f"{kind.upper()}_PROXY")


def checked_proxy(proxy: str, setting: str) -> str:
    scheme, found, _ = proxy.partition("://")
    if proxy and not found:
        return f"http://{proxy}"
    if proxy and scheme not in ("http", "https"):
        raise RoostError(f"{setting} names a {scheme}:// proxy, which Roost cannot use. Give an http:// one.")
    return proxy


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


@dataclass
class Download:
    data: bytes
    mime: str
    charset: str | None
    url: str


async def download(
    url: str,
    *,
    max_bytes: int,
    timeout: float = 30,
    trusted_hosts: Collection[str] = (),
    proxy: str | None = None,
    headers: dict[str, str] | None = None,
) -> Download:
    """Fetch an http(s) address, refusing private ones at every redirect unless their host is trusted.

    `"*"` trusts every host. `headers` go to the first origin only.
    """
    resolver = _PublicResolver(trusted_hosts)
    try:
        async with (
            asyncio.timeout(timeout),
            aiohttp.ClientSession(connector=aiohttp.TCPConnector(resolver=resolver)) as http,
        ):
            address = first = URL(url)
            for _ in range(MAX_REDIRECTS + 1):
                via = await resolver.admit(address, proxy)
                sent = headers if address.origin() == first.origin() else None
                async with http.get(address, headers=sent, proxy=via, allow_redirects=False) as response:
                    if response.status in (301, 302, 303, 307, 308) and "Location" in response.headers:
                        address = address.join(URL(response.headers["Location"]))
                    else:
                        return await _read(response, max_bytes)
    except TimeoutError:
        raise DownloadError(f"The download took more than {timeout:g} s.") from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise DownloadError(f"The download failed: {describe(error)}") from None
    raise DownloadError("The download was redirected too many times.")


async def _read(response: aiohttp.ClientResponse, max_bytes: int) -> Download:
    if response.status != 200:
        raise DownloadError(f"{response.url.host} answered HTTP {response.status}.")
    too_large = DownloadError(f"The file is larger than the limit of {max_bytes / 2**20:g} MB.")
    if (response.content_length or 0) > max_bytes:
        raise too_large
    data = bytearray()
    async for chunk in response.content.iter_any():
        data += chunk
        if len(data) > max_bytes:
            raise too_large
    return Download(bytes(data), response.content_type, response.charset, str(response.url))


class _PublicResolver(aiohttp.ThreadedResolver):
    """Checks the very addresses that are connected to, so a name cannot change its answer in between."""

    def __init__(self, trusted_hosts: Collection[str]) -> None:
        super().__init__()
        self._trusted = set(trusted_hosts)
        self._proxy_host: str | None = None

    async def admit(self, address: URL, proxy: str | None) -> str | None:
        """Make the checks that aiohttp would not ask the resolver for, and return the proxy to use."""
        if address.scheme not in ("http", "https") or not address.host:
            raise DownloadError("Only http:// and https:// addresses can be fetched.")
        via = proxy_for(str(address), proxy)
        self._proxy_host = None
        try:
            await self.resolve(address.host, family=socket.AF_UNSPEC)
        except socket.gaierror:
            if not via:  # Behind a proxy, this machine may have no name service of its own.
                raise
        self._proxy_host = URL(via).host if via else None
        return via

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await super().resolve(host, port, family)
        trusted = host == self._proxy_host or not self._trusted.isdisjoint(("*", host))
        if not trusted and not all(_is_public(result["host"]) for result in found):
            raise DownloadError(
                f"{host} is a private address. The owner can allow it with trusted_hosts under [media]."
            )
        return found


def _is_public(host: str) -> bool:
    address = ipaddress.ip_address(host)
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_global and not address.is_multicast
