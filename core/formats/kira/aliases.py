"""KiraAI's import paths. Each leads to the very objects of Roost's API, so `isinstance` holds."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

ALIASES: dict[str, str | None] = {
    "core.agent.message": "core.llm",
    "core.agent.tool": "core.llm",
    "core.chat.message_elements": "core.chat",
    "core.chat.message_utils": "core.chat",
    "core.chat.session": "core.chat",
    "core.logging_manager": "core.plugin",
    "core.prompt_manager": "core.llm",
    "core.provider.llm_model": "core.llm",
    "core.tag": "core.chat",
    "core.utils": None,
    "core.utils.tool_utils": "core.llm",
}
"""KiraAI's module, and the one whose public names it gets. None is an empty package."""


def install_aliases() -> None:
    if not any(isinstance(finder, _Aliases) for finder in sys.meta_path):
        sys.meta_path.append(_Aliases())


class _Aliases(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in ALIASES else None

    def exec_module(self, module: ModuleType) -> None:
        if target := ALIASES[module.__name__]:
            real = import_module(target)
            vars(module).update({name: getattr(real, name) for name in real.__all__})
