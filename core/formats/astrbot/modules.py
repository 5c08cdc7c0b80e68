"""AstrBot's import paths. Any name of the interface is found under any of them."""

from __future__ import annotations

import sys
from functools import cache, partial
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from core.base.owner import current_host
from core.config import Config
from core.formats.astrbot.api.config import bot_config
from core.formats.astrbot.api.other_platforms import PLATFORMS
from core.formats.astrbot.lacking import explain, lacking

_SOURCES = (
    *("components", "config", "context", "conversations", "decorators", "entities", "events", "filters"),
    *("messages", "personas", "platforms", "providers", "rendering", "results", "star", "tools", "utils"),
    *("other_platforms", "preferences", "waiting"),
)
_ALL = ("components", "config", "events", "filters", "messages", "platforms", "rendering", "results", "star")

MODULES: dict[str, tuple[str, ...]] = {
    "api": ("config", "rendering", "star", "tools"),
    "api.all": (*_ALL, "context", "decorators", "personas", "providers"),
    "api.event": ("events", "results"),
    "api.event.filter": ("decorators", "filters"),
    "api.message_components": ("components",),
    "api.platform": ("events", "messages", "platforms"),
    "api.provider": ("entities", "personas", "providers"),
    "api.star": ("context", "star"),
    "api.util": ("waiting",),
    "api.web": ("web",),
    "core.agent.message": ("entities",),
    "core.agent.run_context": ("tools",),
    "core.agent.tool": ("tools",),
    "core.astr_agent_context": ("tools",),
    "core.config.astrbot_config": ("config",),
    "core.config.default": ("config",),
    "core.conversation_mgr": ("conversations",),
    "core.db.po": ("conversations", "personas"),
    "core.exceptions": ("providers", "utils"),
    "core.message.components": ("components",),
    "core.message.message_event_result": ("results",),
    "core.persona_mgr": ("personas",),
    "core.platform": ("events", "messages", "platforms"),
    "core.platform.astr_message_event": ("events", "messages"),
    "core.platform.astrbot_message": ("messages",),
    "core.platform.message_session": ("messages",),
    "core.platform.message_type": ("messages",),
    "core.platform.platform": ("platforms",),
    "core.platform.platform_metadata": ("messages",),
    "core.platform.sources.aiocqhttp.aiocqhttp_message_event": ("events",),
    "core.platform.sources.aiocqhttp.aiocqhttp_platform_adapter": ("platforms",),
    **{f"core.platform.sources.{module}": ("other_platforms",) for module in PLATFORMS},
    "core.provider.entites": ("entities",),
    "core.provider.entities": ("entities",),
    "core.provider.func_tool_manager": ("context", "tools"),
    "core.provider.manager": ("providers",),
    "core.provider.provider": ("providers",),
    "core.star": ("context", "star"),
    "core.star.base": ("star",),
    "core.star.context": ("context",),
    "core.star.filter.command": ("filters",),
    "core.star.filter.command_group": ("filters",),
    "core.star.filter.custom_filter": ("filters",),
    "core.star.filter.event_message_type": ("filters",),
    "core.star.filter.permission": ("filters",),
    "core.star.filter.platform_adapter_type": ("filters",),
    "core.star.filter.regex": ("filters",),
    "core.star.register": ("decorators", "star"),
    "core.star.register.star_handler": ("decorators",),
    "core.star.star": ("context",),
    "core.star.star_handler": ("context", "decorators"),
    "core.star.star_tools": ("star",),
    "core.utils.astrbot_path": ("utils",),
    "core.utils.image_ref_utils": ("utils",),
    "core.utils.io": ("utils",),
    "core.utils.quoted_message": ("utils",),
    "core.utils.quoted_message_parser": ("utils",),
    "core.utils.session_waiter": ("waiting",),
    "core.utils.shared_preferences": ("preferences",),
    "core.utils.version_comparator": ("utils",),
}
"""Each module below `astrbot`, and the files of api/ whose names `import *` gives."""

_KNOWN = {
    ".".join(parts[:end])
    for parts in (["astrbot", *name.split(".")] for name in MODULES)
    for end in range(1, len(parts) + 1)
}
_LEAKED = ("asyncio", "base64", "json", "os", "sys", "uuid")
"""Plugins have come to rely on these coming with `import *` of the components."""


def install_modules() -> None:
    if not any(isinstance(finder, _Modules) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Modules())


def _api(source: str) -> ModuleType:
    return import_module(f"{__package__}.api.{source}")


@cache
def _names() -> dict[str, Any]:
    return {name: getattr(_api(source), name) for source in _SOURCES for name in _api(source).__all__}


def _find(module: str, name: str) -> Any:
    if f"{module}.{name}" in _KNOWN:
        return import_module(f"{module}.{name}")
    if name == "astrbot_config":
        host = current_host.get(None)
        return bot_config(host.config if host else Config(), "")
    if name in _names():
        return _names()[name]
    raise lacking(f"{module}.{name}")


class _Modules(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "astrbot":
            return None
        if name not in _KNOWN:
            raise ModuleNotFoundError(explain(name))  # With a `name`, Python would put its own words there.
        return ModuleSpec(name, self, is_package=True)

    def exec_module(self, module: ModuleType) -> None:
        sources = MODULES.get(module.__name__.removeprefix("astrbot."), ())
        names = {name: getattr(_api(source), name) for source in sources for name in _api(source).__all__}
        if "components" in sources:
            names |= {name: import_module(name) for name in _LEAKED} | {"logger": _names()["logger"]}
        names = {name: each for name, each in names.items() if f"{module.__name__}.{name}" not in _KNOWN}
        vars(module).update(names, __all__=list(names), __getattr__=partial(_find, module.__name__))
