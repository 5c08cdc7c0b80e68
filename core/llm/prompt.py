from typing import Any

SECTION_NAMES = (
    *("role", "persona", "attention", "output", "format", "accounts"),
    *("sessions", "chat_env", "memory", "tools", "time"),
)
"""Of a turn's system prompt, in order. Every one exists, even empty, since plugins add to them by name."""
DYNAMIC_PROMPT_NAMES = ("sessions", "chat_env", "memory", "time")
"""Sections that change from turn to turn. They follow the history, so that prompt caches hit."""


class Prompt:
    """A named piece of the system prompt or of the new user message."""

    def __init__(
        self,
        content: str,
        name: str | None = None,
        source: str | None = None,
        end: str = "\n",
        persist: bool = True,
        render_template: bool = False,
        **kwargs: Any,
    ) -> None:
        self.content = content
        self.name = name
        self.source = source
        self.end = end
        self.persist = persist
        """False lets a user prompt reach the model without entering the history."""
        self.render_template = render_template
        self.kwargs = kwargs

    def to_string(self) -> str:
        return f"{self._rendered() if self.render_template else self.content}{self.end or ''}"

    def _rendered(self) -> str:
        from jinja2.sandbox import SandboxedEnvironment

        try:
            return SandboxedEnvironment().from_string(self.content).render(self.kwargs)
        except Exception:  # Users' text ends up in prompts, and braces in it must not cost the turn.
            return self.content

    def __repr__(self) -> str:
        return f"Prompt({self.content!r}, name={self.name!r})"
