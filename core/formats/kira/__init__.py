"""What KiraAI's plugins expect beyond Roost's own API. The views are imported when a plugin asks for one."""

from __future__ import annotations

from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from core.app import Bot

running_bot: ContextVar[Bot] = ContextVar("running_bot")
"""For what KiraAI keeps in module-level objects."""
