"""Which plugin's code is running. Tasks and timers inherit the answer from whoever starts them."""

from contextvars import ContextVar
from typing import Protocol


class Owner(Protocol):
    plugin_id: str


current_owner: ContextVar[Owner | None] = ContextVar("current_owner", default=None)
