"""The SDK's client, and what its errors mean to the host."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp
from slack_sdk.errors import SlackApiError, SlackRequestError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from adapters.slack.settings import SlackSettings
from core.adapter import (
    ApiError,
    RateLimitedError,
    RefusedError,
    SetupError,
    UnavailableError,
    proxy_for,
)

_TOKEN_ERRORS = {
    "account_inactive",
    "invalid_auth",
    "not_allowed_token_type",
    "not_authed",
    "token_expired",
    "token_revoked",
}
_TRANSIENT_ERRORS = {"request_timeout", "service_unavailable"}
_UNCERTAIN_ERRORS = {"fatal_error", "internal_error"}
"""Slack says of these that part of the call may have succeeded."""
_REASONS = {
    "cant_delete_message": "A bot deletes only its own messages. For others, admin_token must be an admin's.",
    "cant_kick_from_general": "Nobody can be removed from the workspace's general channel.",
    "cant_update_message": "A bot edits only its own messages.",
    "channel_not_found": "The bot cannot see this channel. Add it with /invite.",
    "file_upload_size_restricted": "The file is larger than the workspace allows.",
    "file_uploads_disabled": "The workspace does not allow files.",
    "invalid_name": "The workspace has no such emoji.",
    "is_archived": "The channel is archived.",
    "message_not_found": "The message does not exist.",
    "not_in_channel": "The bot is not in this channel. Add it with /invite.",
    "restricted_action": "The workspace's permissions do not let the bot do this. An admin can change them.",
    "storage_limit_reached": "The workspace has no room for more files.",
}
_WHERE_TO_FIND = {
    "bot_token": "Copy the Bot User OAuth Token from the app's OAuth & Permissions page.",
    "app_token": "Make one with the scope connections:write on the app's Basic Information page.",
}

# That method is called only where Slack has refused its successor.
warnings.filterwarnings("ignore", "assistant.threads.setStatus is deprecated")


class UnconfirmedError(UnavailableError, TimeoutError):
    """Slack was reached, and may have done what it was asked. The host repeats that as it does a time-out."""


def create_client(settings: SlackSettings, http: aiohttp.ClientSession) -> AsyncWebClient:
    # The host retries, and knows what has been sent.
    client = AsyncWebClient(settings.bot_token, f"{settings.api_url}/", session=http, retry_handlers=[])
    # Given none, the constructor would take the environment's proxy even for an exempt address.
    client.proxy = proxy_for(settings.api_url, settings.proxy)
    return client


@contextmanager
def translated_errors(token: str = "bot_token") -> Iterator[None]:
    try:
        yield
    except SlackApiError as failure:
        raise _translate_error(failure.response, token) from None
    except SlackRequestError as failure:  # The SDK's word for an upload that was not answered with 200.
        raise RefusedError(f"Slack did not take the file: {str(failure)[:200]}") from None
    except (aiohttp.ClientError, OSError) as failure:
        # A failed handshake's own text holds the socket's address, with its ticket.
        reason = failure.status if isinstance(failure, aiohttp.ClientResponseError) else str(failure)
        was_sent = isinstance(failure, TimeoutError) and not isinstance(
            failure, aiohttp.ConnectionTimeoutError
        )
        kind = UnconfirmedError if was_sent else UnavailableError
        raise kind(f"Slack cannot be reached: {reason or type(failure).__name__}") from None


def _translate_error(response: object, token: str) -> Exception:
    if not isinstance(response, AsyncSlackResponse):
        return UnavailableError("Slack's answer cannot be read.")
    body = response.data if isinstance(response.data, dict) else {}
    code = body.get("error")
    if response.status_code == 429 or code == "ratelimited":
        return RateLimitedError(float(response.headers.get("Retry-After", 1)))
    if code in _TOKEN_ERRORS and token == "admin_token":
        return RefusedError(f"Slack does not accept admin_token ({code}). Copy an admin's User OAuth Token.")
    if code in _TOKEN_ERRORS or (code == "missing_scope" and token == "app_token"):
        return SetupError(f"Slack does not accept {token} ({code}). {_WHERE_TO_FIND[token]}")
    if code in _UNCERTAIN_ERRORS:
        return UnconfirmedError(f"Slack answered {code}.")
    if code is None and response.status_code in (400, 413, 414):
        return RefusedError(f"Slack refused the request with HTTP {response.status_code}.")
    if code is None or code in _TRANSIENT_ERRORS:
        return UnavailableError(f"Slack answered {code or f'HTTP {response.status_code}'}.")
    if code == "missing_scope":
        return RefusedError(
            f"The Slack app lacks the scope {body.get('needed')}. Add it, and reinstall the app."
        )
    return ApiError("Slack", code, code.replace("_", " "), _REASONS.get(code, ""))
