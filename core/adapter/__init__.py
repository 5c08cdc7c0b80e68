"""What an adapter implements, and what adapters share. Part of the public plugin API."""

from importlib import import_module
from typing import TYPE_CHECKING

from core.adapter.catch_up import CatchUp
from core.adapter.contract import (
    Activity,
    Adapter,
    AdapterHost,
    AdapterSettings,
    AdapterState,
    Answered,
    MenuCommand,
    Outgoing,
    RecentChat,
)
from core.adapter.errors import (
    MALFORMED,
    ApiError,
    RateLimitedError,
    RefusedError,
    SetupError,
    UnavailableError,
    WindowClosedError,
    group_id_of,
    ignoring,
    skip_malformed,
)
from core.adapter.files import Upload, media_class, read_upload
from core.adapter.heartbeats import frames
from core.adapter.settings import BaseUrl, Token
from core.adapter.splitting import TextFormat, cut_as_written, unpack, utf8_bytes, utf16_units
from core.adapter.styles import HTML, MARKDOWN, PLAIN, Style, between, escape_html, prefixed, tag
from core.adapter.tokens import AccessToken, signature_matches
from core.base import fastjson
from core.base.deadlines import Deadlines
from core.base.extras import install_command
from core.base.fastjson import Json
from core.base.logs import log
from core.base.net import proxy_for
from core.chat.elements import Piece
from core.config import Address, Id, split_address

if TYPE_CHECKING:
    from core.adapter.api import JsonApi, TokenApi, url_path
    from core.adapter.live import LiveAdapter, LiveSettings
else:

    def __getattr__(name: str) -> object:
        """These two modules are large, and only some adapters use them."""
        if name in ("JsonApi", "TokenApi", "url_path"):
            return getattr(import_module("core.adapter.api"), name)
        if name in ("LiveAdapter", "LiveSettings"):
            return getattr(import_module("core.adapter.live"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "HTML",
    "MALFORMED",
    "MARKDOWN",
    "PLAIN",
    "AccessToken",
    "Activity",
    "Adapter",
    "AdapterHost",
    "AdapterSettings",
    "AdapterState",
    "Address",
    "Answered",
    "ApiError",
    "BaseUrl",
    "CatchUp",
    "Deadlines",
    "Id",
    "Json",
    "JsonApi",
    "LiveAdapter",
    "LiveSettings",
    "MenuCommand",
    "Outgoing",
    "Piece",
    "RateLimitedError",
    "RecentChat",
    "RefusedError",
    "SetupError",
    "Style",
    "TextFormat",
    "Token",
    "TokenApi",
    "UnavailableError",
    "Upload",
    "WindowClosedError",
    "between",
    "cut_as_written",
    "escape_html",
    "fastjson",
    "frames",
    "group_id_of",
    "ignoring",
    "install_command",
    "log",
    "media_class",
    "prefixed",
    "proxy_for",
    "read_upload",
    "signature_matches",
    "skip_malformed",
    "split_address",
    "tag",
    "unpack",
    "url_path",
    "utf8_bytes",
    "utf16_units",
]
