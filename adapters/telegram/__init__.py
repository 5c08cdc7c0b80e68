"""Telegram, through the Bot API: by long polling or by a webhook."""

from adapters.telegram.adapter import TelegramAdapter

__all__ = ["TelegramAdapter"]
