"""[mcp.NAME]"""

from __future__ import annotations

from typing import Self

from pydantic import Field, model_validator

from core.config.plugins import Variable
from core.config.validation import Section


class McpServer(Section):
    command: str | None = None
    args: list[str] = []
    env: dict[str, Variable] = Field({}, repr=False)
    url: str | None = Field(None, repr=False)
    headers: dict[str, str] = Field({}, repr=False)
    enabled: bool = True
    timeout: float | None = Field(None, gt=0)
    """Seconds for one call and for connecting, in the place of `tool_timeout` and `start_timeout`."""

    @model_validator(mode="after")
    def _check_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("an MCP server has either a command or a url")
        if self.url and not self.url.startswith(("http://", "https://")):
            raise ValueError('expected a url that starts with "http://" or "https://"')
        if self.url and (self.args or self.env):
            raise ValueError("args and env go with a command; a url takes headers")
        if self.command and self.headers:
            raise ValueError("headers go with a url; a command takes args and env")
        return self
