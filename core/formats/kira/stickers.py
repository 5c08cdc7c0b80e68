"""`ctx.sticker_manager` and `ctx.db`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from core.formats.kira.lacking import View

if TYPE_CHECKING:
    from core.app import Bot

__all__ = ["StickerManager"]


class StickerManager(View):
    known_as = "ctx.sticker_manager"

    def __init__(self, bot: Bot) -> None:
        self._bot = bot


class Database(View):
    known_as = "ctx.db"

    def __init__(self, bot: Bot) -> None:
        self._bot = bot
