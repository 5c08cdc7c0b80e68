"""What the context knows of each AstrBot plugin that is running."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol, cast

from core.formats.astrbot.api.config import AstrBotConfig
from core.formats.astrbot.api.decorators import StarHandlerMetadata
from core.formats.astrbot.api.tools import FunctionTool
from core.formats.astrbot.lacking import lacking
from core.runtime.scope import current_scope


@dataclass
class StarMetadata:
    name: str
    author: str = ""
    desc: str = ""
    short_desc: str | None = None
    version: str = ""
    repo: str | None = None
    display_name: str | None = None
    root_dir_name: str = ""
    module_path: str = ""
    module: Any = None
    star_cls_type: Any = None
    star_cls: Any = None
    """The instance."""
    config: AstrBotConfig | None = None
    activated: bool = True
    reserved: bool = False
    star_handler_full_names: list[str] = field(default_factory=list)

    @property
    def plugin_id(self) -> str:
        return "/".join(part.lower().replace("/", "_") for part in (self.author, self.name))


class RunningPlugin(Protocol):
    """One plugin, as Roost runs it."""

    metadata: StarMetadata
    handlers: list[StarHandlerMetadata]
    tools: dict[str, FunctionTool[Any]]
    routes: list[tuple[str, Any, list[str], str]]

    def add_handler(self, handler: StarHandlerMetadata) -> None: ...
    def add_tool(self, tool: FunctionTool[Any]) -> None: ...
    def remove_tool(self, name: str) -> None: ...
    def add_route(self, route: str, view: Callable[..., Any], methods: list[str], desc: str) -> None: ...


def current_plugin() -> RunningPlugin:
    """The one whose code is running."""
    scope = current_scope()
    if not (scope and hasattr(scope.plugin, "add_route")):
        raise lacking("registering anything from a thread, or at import")
    return cast(RunningPlugin, scope.plugin)
