"""QQ, through any implementation of OneBot v11, such as NapCat, LLOneBot or Lagrange."""

from adapters.onebot.adapter import OneBotAdapter

__all__ = ["OneBotAdapter"]
