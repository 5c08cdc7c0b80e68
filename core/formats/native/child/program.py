"""Makes Roost's plugin API importable, whatever versions of Roost's own packages the plugin has brought."""

from __future__ import annotations

import logging
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from ....workers.child.host import Host

LEFT_OUT = {
    "core.config": ("ChatSettings", "Config", "PluginEntry"),
    "core.plugin.context": ("PluginContext",),
}
"""Modules that need the host's pydantic or aiohttp, and the classes of theirs that the API only names."""


def Program(host: Host, path: list[str], entry: str, folder: str) -> Any:  # noqa: N802 - it stands for a class
    sys.path += [each for each in path if each not in sys.path]  # Last, so the plugin's packages win.
    for module, names in LEFT_OUT.items():
        sys.modules[module] = ModuleType(module)
        vars(sys.modules[module]).update(dict.fromkeys(names, object))
    logging.basicConfig(format="%(levelname)s: %(message)s")
    logging.getLogger("roost").setLevel(logging.INFO)

    import core.llm

    tools = sys.modules["core.tools"] = ModuleType("core.tools")  # Its parts, without the whole toolbox.
    tools.__path__ = [str(Path(core.__path__[0], "tools"))]

    from .runner import Runner

    sys.modules["core.provider"] = core.llm  # KiraAI's plugins import these names from there.
    return Runner(host, entry, folder)
