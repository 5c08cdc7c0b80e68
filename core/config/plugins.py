"""[plugins.ID]"""

from __future__ import annotations

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from core.config.validation import Section, Strings

Variable = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, bool) else value)]


class PluginEntry(Section):
    enabled: bool | None = None
    """None leaves it to the plugin, which is on unless it says otherwise."""
    settings: dict[str, Any] = {}
    source: str | None = None
    """A folder or a git URL. One source may serve under several ids."""
    url: str | None = None
    """The address of a Summary Workbench plugin that runs elsewhere."""
    requirements: Strings = []
    """Packages that it needs beside those that it lists."""
    environment: dict[str, Variable] = Field({}, repr=False)
    """The variables of its worker. The rest apply to its worker too."""
    timeout: float | None = Field(None, gt=0)
    """Seconds for one tool call, in the place of `tool_timeout`."""
    memory_mb: float | None = Field(None, gt=0)
    idle_timeout: float = Field(600, ge=0)

    def over(self, under: PluginEntry) -> PluginEntry:
        """What this entry says, and for the rest what the other does."""
        return under.model_copy(
            update=self.model_dump(exclude_unset=True)
            | {
                "settings": under.settings | self.settings,
                "environment": under.environment | self.environment,
                "requirements": [*under.requirements, *self.requirements],
            }
        )

    @model_validator(mode="after")
    def _check_origin(self) -> Self:
        if self.source and self.url:
            raise ValueError("a plugin has a source or a url, not both")
        return self
