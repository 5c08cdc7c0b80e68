"""A slash command can come from a channel that the bot is not in. Its `response_url` still reaches there."""

import time
from dataclasses import dataclass

import aiohttp

from adapters.slack.api import translated_errors
from core.adapter import Json, RefusedError, proxy_for
from core.adapter.recent import Recent

LIFETIME = 30 * 60
USES = 5


@dataclass
class _Address:
    url: str
    expires: float
    uses_left: int = USES


class Responses:
    def __init__(self, proxy: str | None) -> None:
        self._proxy = proxy
        self._by_channel = Recent[str, _Address]()

    def note(self, channel: str, url: str | None) -> None:
        if url:
            self._by_channel[channel] = _Address(url, time.monotonic() + LIFETIME)

    def reaches(self, channel: str) -> bool:
        address = self._by_channel.get(channel)
        return address is not None and address.uses_left > 0 and time.monotonic() < address.expires

    async def post(self, channel: str, content: Json, timeout: aiohttp.ClientTimeout) -> None:
        address = self._by_channel[channel]
        address.uses_left -= 1
        body = content | {"response_type": "in_channel", "replace_original": False}
        with translated_errors():
            async with (
                aiohttp.ClientSession(timeout=timeout) as http,
                http.post(address.url, json=body, proxy=proxy_for(address.url, self._proxy)) as response,
            ):
                if not response.ok:
                    raise RefusedError(
                        f"Slack refused the answer to a slash command (HTTP {response.status}). "
                        "Add the bot to the channel with /invite."
                    )
