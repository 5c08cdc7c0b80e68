"""Kinds of setting that several adapters have."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator


def _base_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("expected an address that starts with https:// or http://")
    return url.rstrip("/")


def _token(token: str) -> str:
    """Only the platform can tell a wrong token, and that stops one adapter rather than the whole bot."""
    token = token.strip()
    if not token or not token.isprintable():
        raise ValueError("expected the token alone, as the platform shows it")
    return token


BaseUrl = Annotated[str, AfterValidator(_base_url)]
"""An http(s) address, without a slash at its end."""
Token = Annotated[str, AfterValidator(_token)]
