"""The SDK's client, and what its errors mean to the host."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import httpx
from telegram import Bot, error
from telegram.request import HTTPXRequest

from adapters.telegram.settings import TelegramSettings
from core.adapter import (
    Json,
    RateLimitedError,
    RefusedError,
    SetupError,
    UnavailableError,
    fastjson,
    proxy_for,
)

UPDATE_KINDS = ["message", "edited_message", "chat_member", "message_reaction", "callback_query"]
POLL_GRACE = 8.0
"""Seconds that a poll may take beyond its own timeout, before it counts as lost."""
LONGEST_REASON = 300
WRONG_TOKEN = "Telegram does not accept the token. Get the current one from @BotFather, and set it as token."


class _NotJsonError(error.TelegramError):
    """Something other than the Bot API has answered, such as a proxy."""


class _Request(HTTPXRequest):
    @staticmethod
    def parse_json_payload(payload: bytes) -> Json:
        """The SDK's own keeps half a surrogate pair, and logs a traceback for each error page."""
        try:
            return cast(Json, fastjson.loads(payload))
        except ValueError:
            raise _NotJsonError("The answer is not JSON.") from None


class Client(Bot):
    @classmethod
    def create(cls, settings: TelegramSettings) -> "Client":
        """This reads the system's certificates, so it belongs in a thread."""
        request = _Request(
            connect_timeout=10,
            read_timeout=60,
            write_timeout=30,
            media_write_timeout=100,
            pool_timeout=30,
            proxy=proxy_for(settings.api_url, settings.proxy),
            httpx_kwargs={"trust_env": False, "verify": ssl.create_default_context()},
        )
        return cls(
            settings.token,
            base_url=f"{settings.api_url}/bot",
            base_file_url=f"{settings.api_url}/file/bot",
            request=request,
            get_updates_request=request,
        )

    async def poll(self, offset: int | None, timeout: int) -> list[Json]:
        """`get_updates` parses a whole batch at once, so one odd update would block all later ones."""
        query = {"offset": offset, "timeout": timeout, "allowed_updates": UPDATE_KINDS}
        return cast(list[Json], await self._post("getUpdates", query, read_timeout=timeout + POLL_GRACE))


@contextmanager
def translated_errors(token: str) -> Iterator[None]:
    try:
        yield
    except error.RetryAfter as limit:
        # The public attribute warns that its type is about to change.
        raise RateLimitedError(limit._retry_after.total_seconds()) from None
    except error.InvalidToken as failure:
        if isinstance(failure.__cause__, _NotJsonError):  # The SDK takes any 404 for a wrong token.
            raise UnavailableError("What answers at api_url is not Telegram's Bot API.") from None
        raise SetupError(WRONG_TOKEN) from None
    except error.ChatMigrated as moved:
        raise RefusedError(f"The group has become a supergroup, with the id {moved.new_chat_id}.") from None
    except error.TelegramError as failure:
        reason = failure.message.replace(token, "TOKEN")[:LONGEST_REASON]
        is_telegrams = not isinstance(failure.__cause__, _NotJsonError)
        is_refusal = is_telegrams and isinstance(failure, error.BadRequest | error.Forbidden)
        if is_refusal or "too large" in reason.lower():
            raise RefusedError(f"Telegram refused: {reason}") from None
        if isinstance(failure.__cause__, httpx.ReadTimeout) or "gateway time" in reason.lower():
            raise TimeoutError("Telegram has not answered in time.") from None  # It may have done it, though.
        raise UnavailableError(f"Telegram cannot be reached: {reason}") from None
