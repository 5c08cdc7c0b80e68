"""An AstrBot command as /help and the permission rules see it."""

from __future__ import annotations

from dataclasses import replace

from core.formats.astrbot.api.filters import CommandFilter
from core.plugin import CommandInfo
from core.plugin.marks import CommandMark
from core.runtime.scope import Handler, Scope
from core.tools import Command


async def _never_called(event: object) -> None: ...


class ListedCommand(Command):
    """Rules name it in lower case, as they do any. Help shows it as it must be typed."""

    def __init__(self, command: CommandFilter, mark: CommandMark) -> None:
        super().__init__(_never_called, mark)
        self.arguments = command.usage()

    def info(self, plugin_id: str, language: str) -> CommandInfo:
        mark = self._mark
        return replace(super().info(plugin_id, language), name=str(mark.name), aliases=mark.aliases)


def help_entry(scope: Scope, command: CommandFilter, desc: str, *, admin: bool) -> Handler | None:
    """None for one that has no name that could be shown."""
    names = [name for name in command.get_complete_command_names() if name.strip("/ ")]
    if not names:
        return None
    mark = CommandMark(names[0], tuple(names[1:]), desc.strip().partition("\n")[0], admin, listed_only=True)
    return Handler(scope, names[0], _never_called, mark, item=ListedCommand(command, mark))
