from pydantic import Field

from core.adapter import BaseUrl, LiveSettings, Token


class TelegramSettings(LiveSettings):
    token: Token
    api_url: BaseUrl = "https://api.telegram.org"
    webhook_url: BaseUrl | None = None
    """The public address of the bot's web server. Without it, the adapter polls."""
    webhook_secret: str | None = Field(None, pattern=r"^[A-Za-z0-9_-]{1,256}$")
    poll_timeout: int = Field(20, ge=1)
    send_rate_limit: float = Field(30, ge=0)
