"""`context.get_llm_tool_manager()`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from core.formats.astrbot.api.plugins import RunningPlugin, current_plugin
from core.formats.astrbot.api.tools import FunctionTool, ToolSet, tool_from
from core.formats.astrbot.lacking import View
from core.formats.astrbot.toolbox import RoostTool
from core.host import Host


class FunctionToolManager(View):
    known_as = "context.get_llm_tool_manager()"

    def __init__(self, host: Host, plugins: list[RunningPlugin]) -> None:
        self._host, self._plugins = host, plugins

    @property
    def func_list(self) -> list[FunctionTool[Any]]:
        others = {name: RoostTool(each.item) for name, each in self._host.plugins.registry.live.tools.items()}
        own = {name: tool for plugin in self._plugins for name, tool in plugin.tools.items()}
        return list({**others, **own}.values())

    def get_full_tool_set(self) -> ToolSet:
        return ToolSet(self.func_list)

    def get_func(self, name: str) -> FunctionTool[Any] | None:
        return self.get_full_tool_set().get_tool(name)

    def add_func(self, name: str, func_args: list[Any], desc: str, handler: Callable[..., Any]) -> None:
        current_plugin().add_tool(tool_from(name, func_args, desc, handler))

    def remove_func(self, name: str) -> None:
        for plugin in self._plugins:
            plugin.remove_tool(name)

    def activate_llm_tool(self, name: str, *_: Any) -> bool:
        return self._set_active(name, True)

    def deactivate_llm_tool(self, name: str) -> bool:
        return self._set_active(name, False)

    def _set_active(self, name: str, active: bool) -> bool:
        found = [plugin.tools[name] for plugin in self._plugins if name in plugin.tools]
        for tool in found:
            tool.active = active
        return bool(found)
