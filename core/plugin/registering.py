"""`@register.…`: tools, commands, jobs and tags."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, overload

from core.plugin.marks import Admin, CommandMark, Function, JobMark, TagMark, ToolMark


class Register:
    @overload
    def tool(self, name: Function) -> Function: ...
    @overload
    def tool(
        self,
        name: str | None = None,
        description: str | None = None,
        params: dict[str, Any] | None = None,
        *,
        admin: Admin = False,
        timeout: float | None = None,
        pinned: bool = False,
        confirm: bool = False,
    ) -> Callable[[Function], Function]: ...
    def tool(
        self,
        name: Any = None,
        description: str | None = None,
        params: dict[str, Any] | None = None,
        *,
        admin: Admin = False,
        timeout: float | None = None,
        pinned: bool = False,
        confirm: bool = False,
    ) -> Any:
        """Offer a method to the model. It returns a `str` or a `ToolResult`.

        With `params`, a JSON Schema, it is called as `method(event, **arguments)`. Without, the schema
        comes from its type hints and docstring, and it gets the event if its first parameter is `event`.
        With `confirm`, each call waits for an admin's yes.
        A `pinned` tool is in every request, even when there are so many that the rest must be searched for.
        """
        if callable(name):
            return ToolMark(None, None, None)(name)
        return ToolMark(name, description, params, admin, timeout, pinned, confirm)

    @overload
    def command(self, name: Function) -> Function: ...
    @overload
    def command(
        self,
        name: str | None = None,
        *,
        aliases: Sequence[str] = (),
        help: str | dict[str, str] | None = None,
        admin: Admin = False,
        timeout: float | None = None,
    ) -> Callable[[Function], Function]: ...
    def command(
        self,
        name: Any = None,
        *,
        aliases: Sequence[str] = (),
        help: str | dict[str, str] | None = None,
        admin: Admin = False,
        timeout: float | None = None,
    ) -> Any:
        """Answer `/name …` with what the method returns. It is called as `method(event, *arguments)`.

        Arguments are converted by their type hints, and a last `str` takes the rest of the message.
        `help` is one line, or one for each language; the default is the docstring's first.
        """
        if callable(name):
            return CommandMark(None, (), None)(name)
        return CommandMark(
            name, (aliases,) if isinstance(aliases, str) else tuple(aliases), help, admin, timeout
        )

    def job(
        self, every: float | timedelta | None = None, *, cron: str | None = None, timeout: float | None = None
    ) -> Callable[[Function], Function]:
        """Call a method every so many seconds, or at the times of a cron line in the bot's time zone."""
        seconds = every.total_seconds() if isinstance(every, timedelta) else every
        if (seconds is None) == (cron is None) or not (
            cron or (isinstance(seconds, int | float) and seconds > 0)
        ):
            raise TypeError('a job takes either every=SECONDS, above 0, or cron="0 9 * * *"')
        return JobMark(seconds, cron, timeout)

    def tag(self, name: str, description: str, parent: str | None = "msg") -> Callable[[Function], Function]:
        """Let the model write `<name>value</name>`. The method is called as `method(value, **attributes)`."""
        return TagMark(name, description, parent)


register = Register()
register_tool = register.tool
