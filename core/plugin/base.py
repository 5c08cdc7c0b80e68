from __future__ import annotations

import logging
from functools import cached_property
from typing import Any

from core.plugin.context import PluginContext

logger = logging.getLogger("roost")
"""Its lines carry the plugin and the chat by themselves."""


def get_logger(name: str, color: str | None = None) -> logging.Logger:
    return logger.getChild(name)


class BasePlugin:
    """Subclass this in a folder's main.py.

    A nested pydantic model called `Settings` declares the plugin's settings; `self.settings` is then an
    instance of it. `texts` holds what the plugin says, by key and language, for `self.ctx.text(key)`.
    """

    texts: dict[str, dict[str, str]] = {}

    def __init__(self, ctx: PluginContext, cfg: dict[str, Any]) -> None:
        self.ctx = ctx
        self.plugin_cfg = cfg

    @cached_property
    def settings(self) -> Any:
        return self.ctx.settings_for(None)

    async def initialize(self) -> None:
        """Runs before any handler is live. If it raises, the plugin does not start."""

    async def terminate(self) -> None:
        """Runs after the last handler has returned. The plugin's tasks and timers are ended for it."""
