"""[chat], and [chats."ID"] for one chat."""

from typing import Any

from pydantic import Field

from core.config.access import Rules
from core.config.budgets import Caps
from core.config.providers import ModelRefs
from core.config.validation import Strings


class ChatSettings(Rules, Caps):
    persona: str = (
        "You are Roost, a helpful assistant in a chat. Answer briefly, in the language you are asked in."
    )
    prompt: str = ""
    model: ModelRefs = []
    wake_words: Strings = []
    command_prefix: str = Field("/", min_length=1)
    tags: bool = False
    debounce: float = Field(0.8, ge=0)
    history_turns: int = Field(10, ge=0)
    context_messages: int = Field(20, ge=0)
    max_steps: int = Field(8, ge=1)
    user_rate_limit: int = Field(20, ge=0)
    max_exchanges: int = Field(20, ge=1)
    answer_bots: bool = False
    max_age: float = Field(3600, ge=0)
    plugins: dict[str, dict[str, Any]] = {}
    """Plugins' settings that differ in this chat, by plugin id."""
