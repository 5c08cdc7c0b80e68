"""What AstrBot keeps in module-level registries is kept here with the plugin whose code is running."""

from __future__ import annotations

import sys
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from core.formats.importing import PREFIX

_DECLARED = "__astrbot__"


@dataclass
class Declarations:
    """What one version of a plugin has said of itself, through metadata.yaml and its decorators."""

    home: Path
    name: str
    handlers: dict[tuple[object, object], Any] = field(default_factory=dict)
    """Each `StarHandlerMetadata`, by its function and the kind of its event."""
    details: dict[str, str] = field(default_factory=dict)
    """From `@register`."""

    def keep_in(self, package: str) -> None:
        vars(sys.modules[package])[_DECLARED] = self


def calling_plugin() -> Declarations | None:
    """Told from the stack, so that it works at import and in a plugin's threads."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package.startswith(PREFIX) and (found := getattr(sys.modules.get(package), _DECLARED, None)):
            declared: Declarations = found
            return declared
    return None
