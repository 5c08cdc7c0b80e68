"""Makes Roost's plugin API importable, whatever versions of Roost's own packages the plugin has brought."""

from __future__ import annotations

import logging
import sys
from types import ModuleType
from typing import Any

from ....workers.child.host import Host


def Program(host: Host, path: list[str], entry: str, folder: str) -> Any:  # noqa: N802 - it stands for a class
    sys.path += [each for each in path if each not in sys.path]  # Last, so the plugin's packages win.
    # The API only names the configuration's classes, and those need the host's pydantic.
    config = sys.modules["core.config"] = ModuleType("core.config")
    vars(config).update(dict.fromkeys(("ChatSettings", "Config", "PluginEntry"), object))
    logging.basicConfig(format="%(levelname)s: %(message)s")
    logging.getLogger("roost").setLevel(logging.INFO)

    import core.llm

    from .runner import Runner

    sys.modules["core.provider"] = core.llm  # KiraAI's plugins import these names from there.
    return Runner(host, entry, folder)
