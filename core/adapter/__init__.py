"""What an adapter implements, and what adapters share. Part of the public plugin API."""

from core.adapter.contract import Activity, Adapter, AdapterHost, AdapterSettings, MenuCommand, Outgoing
from core.adapter.errors import RateLimitedError, RefusedError, SetupError, UnavailableError
from core.base import fastjson
from core.base.logs import log
from core.base.net import proxy_for
from core.config import Address, Id, split_address

__all__ = [
    "Activity",
    "Adapter",
    "AdapterHost",
    "AdapterSettings",
    "Address",
    "Id",
    "MenuCommand",
    "Outgoing",
    "RateLimitedError",
    "RefusedError",
    "SetupError",
    "UnavailableError",
    "fastjson",
    "log",
    "proxy_for",
    "split_address",
]
